{{- define "driftgate.monitoringLabels" -}}
{{ include "driftgate.labels" . }}
{{- with .Values.monitoring.labels }}
{{ toYaml . }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "driftgate.name" . }}
  labels: {{- include "driftgate.monitoringLabels" . | nindent 4 }}
spec:
  # The alerts and the dashboard look for job="driftgate".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "driftgate.selector" . | nindent 6 }}
  endpoints: [{ port: http-admin }]
{{- end }}
{{- with .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "driftgate.name" $ }}
  labels: {{- include "driftgate.monitoringLabels" $ | nindent 4 }}
spec: {{- nindent 2 . }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "driftgate.name" $ }}-dashboard
  labels:
    {{- include "driftgate.labels" $ | nindent 4 }}
    grafana_dashboard: '1'
data:
  driftgate.json: {{ quote . }}
{{- end }}
