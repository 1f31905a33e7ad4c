apiVersion: v1
kind: Service
metadata:
  name: {{ include "driftgate.name" . }}
  labels: {{- include "driftgate.labels" . | nindent 4 }}
spec:
  selector: {{- include "driftgate.selector" . | nindent 4 }}
  ports:
    # Istio reads the protocol from a port's name.
    - { name: grpc-extproc, port: 9002, targetPort: extproc }
    - { name: http-admin, port: 9005, targetPort: admin }
    {{- if .Values.secrets.gateToken }}
    - { name: grpc-gate, port: 9003, targetPort: gate-grpc }
    - { name: http-gate, port: 9004, targetPort: gate-http }
    {{- end }}
