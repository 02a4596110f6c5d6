//! PersistentVolumes and inline volumes.

use serde_json::{Value, json};

use super::{
    BETA_REGION, BETA_ZONE, DISK, DRIVERS, Generator, HOSTNAME, POOL, REGION, REGIONS, ZONE, ZONES,
};

impl Generator<'_> {
    /// A volume that a delayed claim may be matched with.
    pub(super) fn static_volume(&self, class: &str) -> Value {
        let dice = self.dice;
        let mut volume = if dice.chance(40) { self.local_volume() } else { self.csi_volume() };
        // The count of objects so far keeps every size different.
        let kibibytes = dice.pick(&[1, 4, 5, 10, 20]) * 1024 * 1024 + self.objects.len();
        volume["spec"]["capacity"] = json!({"storage": format!("{kibibytes}Ki")});
        volume["spec"]["accessModes"] = json!(match dice.percentile() {
            0..60 => &["ReadWriteOnce"][..],
            60..90 => &["ReadWriteOnce", "ReadWriteMany"],
            _ => &["ReadOnlyMany"],
        });
        volume["spec"]["volumeMode"] = self.volume_mode();
        if volume["spec"]["csi"].is_object() {
            volume["spec"]["volumeAttributesClassName"] = self.attributes_class();
        }
        volume["metadata"]["labels"]["tier"] =
            json!(dice.maybe(70, || dice.pick(&["gold", "tin"])));
        volume["status"] = json!({"phase": "Available"});
        self.set_class(&mut volume, Some(class));
        volume
    }

    pub(super) fn volume_mode(&self) -> Value {
        json!(self.dice.maybe(30, || self.dice.pick(&["Filesystem", "Filesystem", "Block"])))
    }

    pub(super) fn attributes_class(&self) -> Value {
        json!(self.dice.maybe(8, || "fast").filter(|_| self.minor >= 34))
    }

    /// A volume of any type, for a claim to be bound to.
    pub(super) fn any_volume(&self) -> Value {
        match self.dice.percentile() {
            0..50 => self.csi_volume(),
            50..60 => self.local_volume(),
            _ => self.in_tree_volume(),
        }
    }

    fn volume(&self, mut spec: Value, labels: Value, affinity: Option<Value>) -> Value {
        spec["accessModes"] = json!(["ReadWriteOnce"]);
        spec["capacity"] = json!({"storage": "20Gi"});
        spec["nodeAffinity"] = json!(affinity.map(|selector| json!({"required": selector})));
        let mut volume = json!({"metadata": {"name": self.fresh_name("volume")}});
        volume["metadata"]["labels"] = labels;
        volume["spec"] = spec;
        volume
    }

    fn csi_volume(&self) -> Value {
        let dice = self.dice;
        let driver = dice.pick(&[DISK, DISK, POOL, dice.pick(&DRIVERS)]);
        let affinity = match (dice.percentile(), driver.zone_key) {
            (0..35, Some(key)) => Some(one_term(&[within(key, &dice.sample(1..=3, &ZONES))])),
            (35..70, _) => Some(self.node_selector()),
            _ => None,
        };
        let mut labels = json!(dice.maybe(25, || self.zone_labels()));
        if dice.chance(4) {
            labels[ZONE] = json!(format!("{}____{}", ZONES[0], ZONES[1]));
        }
        let source = json!({"csi": {"driver": driver.name, "volumeHandle": self.disk_id()}});
        self.volume(source, labels, affinity)
    }

    fn local_volume(&self) -> Value {
        let dice = self.dice;
        let term = || {
            let expressions = dice.repeat(1..=1 + usize::from(dice.chance(15)), || {
                within(HOSTNAME, &self.hostnames())
            });
            json!({"matchExpressions": expressions})
        };
        let affinity = json!({"nodeSelectorTerms": dice.repeat(1..=2, term)});
        self.volume(json!({"local": {"path": "/mnt/disk"}}), Value::Null, Some(affinity))
    }

    fn in_tree_volume(&self) -> Value {
        let dice = self.dice;
        let zones = |key| within(key, &dice.sample(1..=3, &ZONES));
        let region = |key| within(key, &dice.sample(1..=2, &REGIONS));
        let affinity = match dice.percentile() {
            0..15 => Some(one_term(&[zones(ZONE)])),
            15..30 => Some(one_term(&[zones(BETA_ZONE)])),
            30..45 => Some(one_term(&[zones(BETA_ZONE), region(BETA_REGION)])),
            45..50 => Some(one_term(&[zones(ZONE), region(BETA_REGION)])),
            50..55 => Some(one_term(&[zones(ZONE), zones(BETA_ZONE)])),
            55..75 => Some(self.node_selector()),
            _ => None,
        };
        self.volume(self.in_tree_source(), json!(dice.maybe(50, || self.zone_labels())), affinity)
    }

    fn zone_labels(&self) -> Value {
        let dice = self.dice;
        // The zones of one regional disk share a region.
        let zones = || dice.sample(1..=3, &ZONES[..3]).join("__");
        let region = || dice.pick(&["eu-west1", "eu-west1", "eu-west1__us-east1", "us-east1"]);
        json!({
            ZONE: dice.maybe(50, zones),
            BETA_ZONE: dice.maybe(45, zones),
            REGION: dice.maybe(20, region),
            BETA_REGION: dice.maybe(20, region),
        })
    }

    /// Often one of a few, so that volumes of different types and names turn out to be one disk.
    fn disk_id(&self) -> String {
        let shared = self.dice.maybe(45, || format!("vol-0{}", self.dice.within(0..=1)));
        shared.unwrap_or_else(|| self.fresh_name("vol"))
    }

    fn in_tree_source(&self) -> Value {
        let dice = self.dice;
        let (id, read_only) = (self.disk_id(), dice.chance(40));
        match dice.percentile() {
            0..30 => {
                let prefix = dice.pick(&["", "", "aws://eu-west1-a/"]);
                json!({"awsElasticBlockStore": {"volumeID": format!("{prefix}{id}"), "readOnly": read_only}})
            }
            30..58 => json!({"gcePersistentDisk": {"pdName": id, "readOnly": read_only}}),
            58..72 => json!({"cinder": {"volumeID": id}}),
            72..84 => {
                let uri = format!(
                    "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/{id}"
                );
                json!({"azureDisk": {"kind": "Managed", "diskName": id, "diskURI": uri}})
            }
            84..92 => json!({"vsphereVolume": {"volumePath": format!("[store] {id}.vmdk")}}),
            _ => json!({"portworxVolume": {"volumeID": id}}),
        }
    }

    /// The source of a pod's volume that has no claim.
    pub(super) fn inline_source(&self) -> Value {
        let dice = self.dice;
        match dice.percentile() {
            0..8 => json!({"emptyDir": {}}),
            8..16 => json!({"csi": {"driver": DISK.name}}),
            16..30 => json!({"iscsi": {
                "targetPortal": dice.pick(&["a.example.com", "b.example.com"]),
                "iqn": dice.pick(&["iqn.2026-01.com.example:a", "iqn.2026-01.com.example:b"]),
                "lun": dice.within(0..=1),
                "readOnly": dice.chance(50),
            }}),
            30..46 => json!({"rbd": {
                "monitors": dice.sample(1..=2, &["a.example.com", "b.example.com", "c.example.com"]),
                "pool": dice.maybe(40, || dice.pick(&["rbd", "other"])),
                "image": dice.pick(&["a", "a", "b"]),
                "readOnly": dice.chance(50),
            }}),
            _ => self.in_tree_source(),
        }
    }
}

fn within(key: &str, values: &[impl AsRef<str>]) -> Value {
    json!({"key": key, "operator": "In", "values": values.iter().map(AsRef::as_ref).collect::<Value>()})
}

fn one_term(expressions: &[Value]) -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": expressions}]})
}
