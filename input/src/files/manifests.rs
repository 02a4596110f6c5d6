//! What is particular to files that are read in order to be applied.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::{Text, words};

use super::collection::Decoded;
use super::error::{Error, Fault, Problem};
use super::file::File;
use super::folder;
use super::input::name_of;
use super::piece::Piece;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const BASES: [&str; 3] = ["base", "bases", "components"];

/// Refuses charts and kustomizations, whose files are not what gets applied.
///
/// Building them is left to the user, since that may fetch from other hosts and run plugins.
pub fn refuse_sources(paths: &[PathBuf]) -> Result<(), Error> {
    for path in paths.iter().filter(|path| path.exists()) {
        let files: Vec<PathBuf> = folder::paths(path).try_collect()?;
        // The outermost is the one to build, but what is deployed is seldom a base.
        let is_base = |it: &Path| it.iter().any(|part| BASES.iter().any(|base| part == *base));
        let sources = files.iter().filter_map(|file| Some((source_of(file)?, folder_of(file))));
        if let Some((problem, folder)) =
            sources.min_by_key(|(_, it)| (is_base(it), it.components().count()))
        {
            return Err(Fault::from(problem).in_file(&name_of(folder)));
        }
    }
    Ok(())
}

fn source_of(file: &Path) -> Option<Problem> {
    let folder = || argument(folder_of(file));
    match file.file_name()?.to_str()? {
        "Chart.yaml" => Some(Problem::Chart(folder())),
        name => KUSTOMIZATIONS.contains(&name).then(|| Problem::Kustomization(folder())),
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A folder as a word of a command. Helm takes a bare `a/b` for a repository's chart.
fn argument(folder: &Path) -> String {
    let is_bare = folder.is_relative() && !folder.starts_with(".") && !folder.starts_with("..");
    let path = if is_bare { Path::new(".").join(folder) } else { folder.to_owned() };
    words::quoted(&name_of(&path)).into_owned()
}

/// Keeps what a cluster's reader passes over, and holds back what a deploy does not create.
pub fn review(
    decoded: Option<Decoded>,
    piece: &Piece,
    text: &str,
    file: &File,
    is_idle: fn(&Value) -> bool,
) -> Result<Option<Decoded>, Fault> {
    let Piece { r#type, line, items, .. } = piece;
    if r#type.api_version.starts_with("kustomize.config.k8s.io/") {
        let folder = file.path.as_deref().map_or(Path::new("."), folder_of);
        return Err(Problem::Kustomization(argument(folder)).into());
    }
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let is_applied = !is_idle(&manifest);
    match decoded {
        // A template whose every `{{` is inside a string is valid YAML.
        Some(Decoded::Object(object))
            if serde_json::to_string(&object).is_ok_and(|json| json.contains("{{")) =>
        {
            Err(Problem::Template.at(*line))
        }
        // What a CronJob will run is worked out from its manifest.
        Some(Decoded::Object(object))
            if is_applied && object.is_relevant() && object.kind() != Kind::CronJob =>
        {
            Ok(Some(Decoded::Object(object)))
        }
        Some(Decoded::Unusable(_)) if is_applied => Ok(decoded),
        _ if !r#type.is_complete() || items.is_some() && r#type.kind.ends_with("List") => Ok(None),
        _ => {
            let field = |name| Text::from(manifest["metadata"][name].as_str().unwrap_or_default());
            let name = Some(field("name")).filter(|it| !it.is_empty());
            let (kind, namespace) = (r#type.kind.clone(), field("namespace"));
            let name = name.unwrap_or_else(|| field("generateName"));
            let mut manifest = manifest;
            // An item of a typed list states neither.
            if let Some(fields) = manifest.as_object_mut() {
                fields.insert("apiVersion".to_owned(), r#type.api_version.as_str().into());
            }
            Ok(Some(Decoded::Other(Ref { kind, namespace, name }, manifest)))
        }
    }
}
