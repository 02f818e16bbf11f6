# Pitcast on SQLite. The first start prints an admin key: docker compose logs pitcast
name: pitcast # fixed, so that a release unpacked in another folder finds the same volume

services:
  pitcast:
    build: .
    image: pitcast:latest
    pull_policy: never
    restart: unless-stopped
    init: true
    ports:
      # Docker's ports bypass the host's firewall, so the default is this machine alone.
      - "${PUBLISH_ADDRESS:-127.0.0.1}:${PUBLISH_PORT:-8000}:8000"
    environment:
      PITCAST_WORKERS: ${PITCAST_WORKERS:-}
      PITCAST_LOG_LEVEL: ${PITCAST_LOG_LEVEL:-}
    volumes:
      # A named volume: SQLite's write-ahead log is unsafe on Docker Desktop's shared folders.
      - data:/data
    read_only: true
    tmpfs:
      - /tmp:size=512m,mode=1777
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s # the server gives its answers 30 s to finish
    logging:
      driver: local
      options: { max-size: 20m, max-file: "5" }

volumes:
  data:
