import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { DriftgateError } from '../base/error.js';
import { validate } from '../files/validate.js';
import type { Ledger } from '../ledger/ledger.js';
import { MAX_MANDATE_BYTES, parseStoredMandate } from '../mandate/inline/stored-mandate.js';
import { parseInput } from '../mandate/parse-input.js';
import { httpStatusOf } from './http-status.js';

const BY = 'admin_api';

const filter = z.strictObject({ caller: z.string().optional() });
const selection = z.union([z.strictObject({ id: z.string() }), z.strictObject({ caller: z.string() })], {
  error: 'must hold either "id" or "caller"',
});
const reservation = z.strictObject({ receipt: z.int().min(1) });

const bodyOf = ({ body }: FastifyRequest) => parseInput((body as Buffer | undefined) ?? Buffer.alloc(0));

/** Stored mandates, for a scope that demands the admin token. */
export function mandateRoutes(parent: FastifyInstance, ledger: Ledger): void {
  void parent.register((app, _options, done) => {
    app.removeAllContentTypeParsers();
    app.addContentTypeParser(
      '*',
      { parseAs: 'buffer', bodyLimit: MAX_MANDATE_BYTES },
      (_request, body, next) => next(null, body),
    );
    app.setErrorHandler((error: FastifyError | DriftgateError, _request, reply) => {
      return reply.code(httpStatusOf(error)).send({ error: error.message });
    });

    app.get('/mandates', async ({ query }) => ({
      mandates: await ledger.list(validate(filter, query, 'the query').caller),
    }));

    app.post('/mandates', async (request, reply) => {
      const result = await ledger.add(parseStoredMandate(bodyOf(request)), BY);
      return reply.code(result.added ? 201 : 200).send(result);
    });

    app.post('/mandates/revoke', async (request, reply) => {
      const revoked = await ledger.revoke(validate(selection, bodyOf(request), 'the body'), BY);
      return revoked ? { revoked } : reply.code(404).send({ error: 'there is no such mandate' });
    });

    app.post('/mandates/release', async (request, reply) => {
      const released = await ledger.release(validate(reservation, bodyOf(request), 'the body').receipt, BY);
      return released ?? reply.code(404).send({ error: 'that receipt holds no reservation' });
    });
    done();
  });
}
