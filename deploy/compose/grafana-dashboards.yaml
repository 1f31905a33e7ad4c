apiVersion: 1
providers:
  - name: driftgate
    type: file
    options: { path: /etc/grafana/dashboards }
