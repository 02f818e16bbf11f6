# Puts the store in PostgreSQL. Add these lines to .env, then run docker compose up -d:
#   COMPOSE_FILE=docker-compose.yml,docker-compose.postgresql.yml
#   COMPOSE_PATH_SEPARATOR=,
#   POSTGRES_PASSWORD='one of your own'
services:
  pitcast:
    environment:
      PITCAST_DATABASE_URL: postgresql://pitcast@postgresql/pitcast
      # Kept out of the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    depends_on:
      postgresql:
        condition: service_healthy

  postgresql:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pitcast
      POSTGRES_DB: pitcast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - postgresql:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the database is first being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pitcast]
      interval: 5s
      retries: 60
    stop_grace_period: 60s
    logging:
      driver: local
      options: { max-size: 20m, max-file: "5" }

volumes:
  postgresql:
