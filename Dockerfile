# Two images: `docker build --target manager .` and `docker build --target worker .`
# `--target worker-agents` is the worker's with Claude Code, Codex, Gemini CLI and OpenCode.
ARG DEBIAN_IMAGE=docker.io/library/debian:bookworm-slim
ARG GO_IMAGE=docker.io/library/golang:1.26
ARG NODE_IMAGE=docker.io/library/node:22-bookworm-slim

FROM ${DEBIAN_IMAGE} AS worker-base
# The second line of packages is what agents reach for, and cannot install without root.
# ssh refuses to run for a UID without a name. The worker names an assigned one in the extra users' file.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git git-lfs libnss-extrausers openssh-client \
    curl file jq make patch procps python-is-python3 python3 python3-venv ripgrep unzip xz-utils \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && groupadd --gid 65532 agent \
 && useradd --no-log-init --uid 65532 --gid 65532 --home-dir /home/agent --shell /bin/bash agent \
 && install -d -o 65532 -g 65532 /home/agent /workspace \
 && sed -i '/^passwd:/s/$/ extrausers/' /etc/nsswitch.conf \
 && ln -s /agentrun/state/passwd /var/lib/extrausers/passwd

FROM scratch AS manager-base
COPY --from=worker-base /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/

FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
# Static, because the worker's binary is also copied into users' own images.
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags disable_grpc_modules -o /out/ \
    -ldflags="-s -w -X agentrun.dev/agentrun/internal/system/version.stamp=$VERSION" ./cmd/manager ./cmd/agentrun

# `make images` and `make dist` compile on the host, and put a folder in this stage's place.
FROM scratch AS binaries
COPY --from=build /out/ /

FROM worker-base AS worker
COPY --from=binaries /agentrun /usr/local/bin/agentrun
USER 65532:65532
ENTRYPOINT ["agentrun"]

FROM manager-base AS manager
COPY --from=binaries /manager /manager
USER 65532:65532
ENTRYPOINT ["/manager"]

FROM ${NODE_IMAGE} AS agents
WORKDIR /opt/agents
COPY hack/agents/package.json hack/agents/package-lock.json ./
RUN npm ci --no-audit --no-fund

FROM worker-base AS agents-base
COPY --from=agents /usr/local/ /opt/node/
COPY --from=agents /opt/agents/ /opt/agents/
ENV PATH=/opt/agents/node_modules/.bin:/opt/node/bin:$PATH

FROM agents-base AS worker-agents
COPY --from=binaries /agentrun /usr/local/bin/agentrun
USER 65532:65532
ENTRYPOINT ["agentrun"]
