# Orrery on http://localhost:8000, with SQLite in a volume. docs/deploy.md has the steps.
name: orrery

services:
  orrery:
    image: ${IMAGE:?Set IMAGE to Orrery's image}
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    # A file of further settings, such as a model's key and the targets.
    env_file: ${SETTINGS:-/dev/null}
    environment:
      JWT_SECRET: ${JWT_SECRET:?Set JWT_SECRET to at least 32 random bytes}
      JWT_ISSUER: orrery
      JWT_AUDIENCE: orrery
    volumes: ["data:/data"]
    tmpfs: ["/tmp:mode=1777"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Longer than ORRERY_SHUTDOWN_GRACE_SECONDS, so that a running change can end.
    stop_grace_period: 45s

volumes:
  data:
