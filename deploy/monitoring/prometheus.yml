# An example. The alert OrbitNodeDown relies on these two job names.
global:
  scrape_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: orbit
    scheme: https
    authorization: {credentials_file: /etc/prometheus/orbit-token}
    static_configs:
      - targets: ["orbit-1:7420", "orbit-2:7420", "orbit-3:7420"]

  - job_name: orbit-seal
    scheme: https
    authorization: {credentials_file: /etc/prometheus/orbit-token}
    static_configs:
      - targets: ["seal-1:7430", "seal-2:7430"]
