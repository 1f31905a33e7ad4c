// The tools, prompts and resources that the official conformance suite calls by name.
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import * as types from '@modelcontextprotocol/sdk/types.js';

const BYTES = Buffer.from('any bytes').toString('base64');
const text = (value) => ({ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) });
const image = { type: 'image', data: BYTES, mimeType: 'image/png' };
const embedded = (uri = 'test://embedded') => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text: 'Embedded.' },
});

async function inThreeSteps(notificationOf, { sendNotification }) {
  for (const step of [0, 1, 2]) {
    await sendNotification(notificationOf(step));
    await sleep(20);
  }
  return [text('Done.')];
}

const eliciting = (properties) => async (_, extra) => {
  const params = { message: 'Fill this in.', requestedSchema: { type: 'object', properties } };
  return [text(await extra.sendRequest({ method: 'elicitation/create', params }, types.ResultSchema))];
};

const CHOICES = ['option1', 'option2', 'option3'];
const TITLED = ['value1', 'value2', 'value3'].map((value) => ({ const: value, title: value }));

/** Each gives the content of its result. */
const TOOLS = {
  test_simple_text: () => [text('Plain.')],
  test_image_content: () => [image],
  test_audio_content: () => [{ type: 'audio', data: BYTES, mimeType: 'audio/wav' }],
  test_embedded_resource: () => [embedded()],
  test_multiple_content_types: () => [text('Mixed.'), image, embedded()],
  test_error_handling: () => [text('Failed.')],
  json_schema_2020_12_tool: () => [],
  test_tool_with_logging: (_, extra) =>
    inThreeSteps(
      (step) => ({ method: 'notifications/message', params: { level: 'info', data: `Step ${step}` } }),
      extra,
    ),
  test_tool_with_progress: ({ _meta: { progressToken } }, extra) =>
    inThreeSteps(
      (step) => ({
        method: 'notifications/progress',
        params: { progressToken, progress: 50 * step, total: 100 },
      }),
      extra,
    ),
  async test_sampling({ arguments: { prompt } }, { sendRequest }) {
    const params = { messages: [{ role: 'user', content: text(prompt) }], maxTokens: 100 };
    return [text(await sendRequest({ method: 'sampling/createMessage', params }, types.ResultSchema))];
  },
  async test_reconnection(_, { closeSSEStream }) {
    closeSSEStream?.();
    await sleep(100);
    return [text('Resumed.')];
  },
  test_elicitation: eliciting({ username: { type: 'string' }, email: { type: 'string' } }),
  test_elicitation_sep1034_defaults: eliciting({
    name: { type: 'string', default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: eliciting({
    untitledSingle: { type: 'string', enum: CHOICES },
    titledSingle: { type: 'string', oneOf: TITLED },
    legacyEnum: { type: 'string', enum: CHOICES, enumNames: CHOICES },
    untitledMulti: { type: 'array', items: { type: 'string', enum: CHOICES } },
    titledMulti: { type: 'array', items: { anyOf: TITLED } },
  }),
};

const SCHEMAS = {
  json_schema_2020_12_tool: {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    $defs: { address: { type: 'object' } },
    properties: { address: { $ref: '#/$defs/address' } },
    additionalProperties: false,
  },
};

const PROMPTS = {
  test_simple_prompt: () => text('Plain.'),
  test_prompt_with_arguments: text,
  test_prompt_with_embedded_resource: ({ resourceUri }) => embedded(resourceUri),
  test_prompt_with_image: () => image,
};

const described = (things) => Object.keys(things).map((name) => ({ name, description: `Does ${name}.` }));

const HANDLERS = {
  ListTools: () => ({
    tools: described(TOOLS).map((tool) => ({
      ...tool,
      inputSchema: { type: 'object', ...SCHEMAS[tool.name] },
    })),
  }),
  CallTool: async ({ params }, extra) => ({
    content: await TOOLS[params.name](params, extra),
    isError: params.name === 'test_error_handling',
  }),
  ListPrompts: () => ({ prompts: described(PROMPTS) }),
  GetPrompt: ({ params }) => ({
    messages: [{ role: 'user', content: PROMPTS[params.name](params.arguments) }],
  }),
  ListResources: () => ({
    resources: [{ uri: 'test://static-text', name: 'text', description: 'Some text.' }],
  }),
  ReadResource: ({ params: { uri } }) => ({
    contents: [
      uri.endsWith('binary')
        ? { uri, mimeType: 'image/png', blob: BYTES }
        : { uri, mimeType: 'text/plain', text: uri },
    ],
  }),
  Subscribe: () => ({}),
  Unsubscribe: () => ({}),
  Complete: () => ({ completion: { values: [] } }),
};

export function createServer() {
  const capabilities = {
    tools: {},
    prompts: {},
    resources: { subscribe: true },
    logging: {},
    completions: {},
  };
  const server = new Server(
    { name: 'conformance', version: '1' },
    { capabilities, instructions: 'Be brief.' },
  );
  for (const [name, handler] of Object.entries(HANDLERS)) {
    server.setRequestHandler(types[`${name}RequestSchema`], handler);
  }
  return { server };
}
