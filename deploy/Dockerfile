# From the top of a checkout: docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.0 -t evenhand .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -o /out/ \
    -ldflags "-s -w -X github.com/evenhand-ab/evenhand/internal/command/cli.linkedVersion=${VERSION}" \
    ./cmd/assign ./cmd/analyzer

# Not scratch or Alpine: even without cgo the binaries link glibc, to load the embedded ClickHouse.
FROM debian:bookworm-slim
# Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --no-create-home evenhand \
    && install -d -o evenhand -g evenhand -m 0700 /data
COPY --from=build /out/ /usr/local/bin/
COPY LICENSE /usr/share/doc/evenhand/

# The image holds no embedded ClickHouse: set EVENHAND_CLICKHOUSE, or mount the library and set CHDB_LIB_PATH.
ENV EVENHAND_DATA=/data EVENHAND_LISTEN=0.0.0.0:8080
USER 10001
VOLUME /data
EXPOSE 8080
CMD ["assign", "serve"]
