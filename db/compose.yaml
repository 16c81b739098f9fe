name: chapter31

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_DB: spring_lab
      POSTGRES_USER: spring_lab
      POSTGRES_PASSWORD: spring_lab
    ports:
      # The password is public, so the port stays on loopback.
      - "127.0.0.1:55432:5432"
    volumes:
      # Since version 18 the image keeps its data below this path, not in .../data.
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the temporary server of the first start answers on the socket.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "spring_lab", "-d", "spring_lab"]
      interval: 1s
      timeout: 3s
      retries: 60

volumes:
  data:
