# From the repository's root: docker build -f deploy/Dockerfile -t voltopo-agent .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
# Alpine's Rust targets musl, which links statically.
RUN cargo build --profile dist --locked --package voltopo-agent --package kubectl-voltopo

FROM scratch
COPY --from=build /src/target/dist/voltopo-agent /voltopo-agent
# For `serve`.
COPY --from=build /src/target/dist/kubectl-voltopo /kubectl-voltopo
COPY LICENSE /LICENSE
EXPOSE 9847
ENTRYPOINT ["/voltopo-agent"]
