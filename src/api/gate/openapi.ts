import { VERSION } from '../../base/version.js';
import { TOOLS, type GateTool } from './tools.js';

const json = (name: string) => ({ 'application/json': { schema: { $ref: `#/components/schemas/${name}` } } });
const failure = (description: string) => ({ description, content: json('Error') });

const ERROR_SCHEMA = {
  type: 'object',
  required: ['error'],
  properties: {
    error: { type: 'string' },
    field: { type: 'string', description: 'The path of the wrong field, such as actions[1].amount_minor.' },
  },
};

function pathItem({ operation, name, title, description }: GateTool): object {
  const common = { summary: title, description };
  const responses = {
    200: { description: 'The result. A DENY is a result too.', content: json(`${name}_result`) },
    401: failure('The bearer token is missing or wrong.'),
    403: failure('The Host or Origin is not allowed.'),
  };
  if (operation === 'explain') return { get: { operationId: name, ...common, responses } };
  return {
    post: {
      operationId: name,
      ...common,
      requestBody: { required: true, content: json(`${name}_input`) },
      responses: {
        ...responses,
        400: failure('The input is wrong, and has no verdict.'),
        413: failure('The body is too large, or nests too deeply.'),
      },
    },
  };
}

export function openApiDocument(needsToken: boolean): object {
  const schemas: Record<string, object> = { Error: ERROR_SCHEMA };
  for (const { operation, name, inputSchema, outputSchema } of TOOLS) {
    if (operation !== 'explain') schemas[`${name}_input`] = inputSchema;
    schemas[`${name}_result`] = outputSchema;
  }
  return {
    openapi: '3.1.0',
    info: { title: 'driftgate mandate gate', version: VERSION },
    security: needsToken ? [{ bearer: [] }] : [],
    paths: Object.fromEntries(TOOLS.map((tool) => [`/v1/${tool.operation}`, pathItem(tool)])),
    components: { schemas, securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
  };
}
