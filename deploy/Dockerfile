# Both programs in one image. In the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.3 -t orbit .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -o /out/ \
      -ldflags "-s -w -X github.com/orbit-tasks/orbit/internal/cli.version=$VERSION" ./cmd/orbit ./cmd/orbit-seal \
    && mkdir -p /empty/data /empty/documents

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/ /usr/local/bin/
# A new volume takes the owner of the directory that it covers.
COPY --from=build --chown=nonroot:nonroot /empty/data /data
COPY --from=build --chown=nonroot:nonroot /empty/documents /documents
WORKDIR /data
VOLUME /data
EXPOSE 7420 7430
CMD ["orbit", "serve", "--listen", "0.0.0.0:7420"]
