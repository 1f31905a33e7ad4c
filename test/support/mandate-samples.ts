export const MANDATE = {
  payee_id: 'acme',
  audience: 'https://acme.example',
  max_amount_minor: 5000,
  currency: 'EUR',
  valid_from: 1000,
  valid_until: 2000,
  allowed_intents: ['buy'],
};

export const ACTION = {
  intent: 'buy',
  payee_id: 'acme',
  audience: 'https://acme.example',
  amount_minor: 1200,
  currency: 'EUR',
  at: 1500,
};

/** The arguments of drift_check, with some fields changed. */
export const checkInput = (action = {}, mandate = {}) => ({
  mandate: { ...MANDATE, ...mandate },
  action: { ...ACTION, ...action },
});

/** Of every three actions one is allowed, one is over the amount, and one goes to another payee. */
export const sessionInput = (length = 3) => ({
  mandate: MANDATE,
  actions: Array.from({ length }, (_, index) => ({
    ...ACTION,
    ...[{}, { amount_minor: 7000 + index }, { payee_id: 'mallory' }][index % 3],
  })),
});

export const toolCall = (name, input, id = 1) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name, arguments: input },
});

/** A request as revision 2026-07-28 wants it: `{ body, headers }`. */
export function modernRequest(request, revision = '2026-07-28') {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': revision,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const name = request.params?.name;
  return {
    body: { ...request, params: { ...request.params, _meta } },
    headers: {
      'mcp-protocol-version': revision,
      'mcp-method': request.method,
      ...(name && { 'mcp-name': name }),
    },
  };
}
