# Untested: this image has not been built or run. docs/operations.md says how it is meant to be used.

FROM rust:1.95-trixie AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends clang lld llvm python3 \
    && rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package hither && python3 scripts/notices.py

FROM debian:trixie-slim
RUN useradd --system --uid 999 --user-group hither \
    && install --directory --owner hither --group hither --mode 0700 /data
COPY --from=build /source/target/release/hither /usr/local/bin/
COPY --from=build /source/LICENSE /source/THIRD-PARTY-NOTICES.txt /usr/share/doc/hither/
USER 999:999
# Until HITHER_PASSWORD is set, whoever connects from outside the container is refused and told why.
ENV HITHER_BIND=0.0.0.0 HITHER_DIR=/data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["hither"]
CMD ["serve"]
