mode: enforce
stateDir: /state
a2d:
  baseUrl: http://registry:8081
  assetId: demo
  apiKeyFile: /keys/gateway.key
  refreshIntervalSec: 5
listen:
  extproc: 0.0.0.0:9002
  grpc: 127.0.0.1:9003
  http: 127.0.0.1:9004
  admin: 0.0.0.0:9005
mandates:
  caller: { fixed: demo-agent }
  tools:
    pay_invoice:
      amount_minor: /amount
      currency: /currency
      payee_id: /payee
      audience: { value: 'https://pay.example' }
      intent: { value: pay_invoice }
      pass: [/memo]
