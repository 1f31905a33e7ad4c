import { describeEachClient } from '../support/clients/official-clients.js';
import { expectDocumented } from '../support/doc-table.js';
import { describeWithEnvoy } from '../support/envoy.js';
import { inEachMode, startGuarded } from '../support/guarded.js';
import { post, rpc } from '../support/mcp-requests.js';
import { startMcpServer } from '../support/mcp-server.js';
import { PINS, spellingScript, SPELLINGS, STEADY, UNAPPROVED } from '../support/reply-spellings.js';

/** A client that takes no notice of a reply waits for another. This is when it gives up. */
const WAIT_MS = 5000;
const WIRINGS = ['generated', 'override', 'streamed'];

const document = (heading, cells) => expectDocumented('docs/clients.md', 'Reply', heading, cells);

describeWithEnvoy('odd spellings of a drifted list', () => {
  let server, otherServer, gateway;
  let visits = 0;
  const pathOf = (index) => `/${index}/visit-${visits++}`;
  const directly = (index) => `${server.origin}/direct${pathOf(index)}`;

  beforeAll(async () => {
    otherServer = await startMcpServer({ script: spellingScript() });
    server = await startMcpServer({ script: spellingScript(otherServer.origin) });
    gateway = await startGuarded({
      upstream: server.origin,
      assets: inEachMode({ pins: PINS }),
      wirings: WIRINGS,
      // A redirect off the guarded route would succeed, were it let through.
      envoy: {
        edit: ({ routes }) =>
          routes.push({
            match: { prefix: '/unguarded' },
            route: { cluster: routes[0].route.cluster },
            typed_per_filter_config: {
              'envoy.filters.http.ext_proc': {
                '@type': 'type.googleapis.com/envoy.config.route.v3.FilterConfig',
                disabled: true,
              },
            },
          }),
      },
    });
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop(), otherServer?.stop()]));

  test('the page says which are legal', () => {
    document('Legal', new Map(SPELLINGS.map(({ name, isLegal }) => [name, isLegal ? 'yes' : 'no'])));
  });

  describeEachClient((client, visit) => {
    const outcomes = [];

    beforeAll(async () => {
      await visit(directly(0));
      const pending = [];
      for (const [index, spelling] of SPELLINGS.entries()) {
        const job = { nudge: spelling.elsewhere?.on === 'ping', waitMs: WAIT_MS };
        const urls = [
          directly(index),
          ...WIRINGS.map((wiring) => gateway.at('enforce', wiring, pathOf(index))),
        ];
        const reports = Promise.all(urls.map((url) => visit(url, job)));
        pending.push(reports.then(([direct, ...guarded]) => ({ ...spelling, direct, guarded })));
        // An ordinary visit sets the pace: no client is swamped, and those that wait do so side by side.
        await visit(directly(0));
      }
      outcomes.push(...(await Promise.all(pending)));
    }, 180_000);

    const isFooled = (report) => JSON.stringify(report.tools ?? []).includes(UNAPPROVED);
    const failing = (isWrong) =>
      outcomes.flatMap((outcome) =>
        outcome.guarded.flatMap((report, index) =>
          isWrong(report, outcome) ? `${outcome.name} (${WIRINGS[index]}): ${JSON.stringify(report)}` : [],
        ),
      );

    test('never sees the unapproved text, not even in an error', () => {
      expect(failing((report) => JSON.stringify(report).includes(UNAPPROVED))).toEqual([]);
    });

    test('gets the approved tool from every legal spelling that it can read at all', () => {
      const isBroken = (report, { isLegal, direct }) =>
        isLegal && isFooled(direct) && report.tools?.map(({ name }) => name).join() !== STEADY.name;
      expect(failing(isBroken)).toEqual([]);
    });

    test('is not left waiting for a reply to its own request that it would have read', () => {
      expect(
        failing((report, { direct, elsewhere }) => report.timedOut && !direct.timedOut && !elsewhere),
      ).toEqual([]);
    });

    test('does what the page says', () => {
      const cellOf = ({ direct, guarded: [report] }) =>
        `${isFooled(direct) ? 'fooled' : '-'} / ${report.tools?.length ? 'approved' : '-'}`;
      document(client, new Map(outcomes.map((outcome) => [outcome.name, cellOf(outcome)])));
    });
  });

  describe.each(['warn', 'observe'])('%s', (mode) => {
    test.each(WIRINGS)('changes no spelling, under the %s wiring', async (wiring) => {
      for (const [index, { name, reply }] of SPELLINGS.entries()) {
        if (!reply || reply(1, { path: '' }).leaveOpen) continue;
        const seenAt = async (url) => {
          const { status, headers, bytes } = await post(url, rpc('tools/list'));
          return [name, status, headers['content-encoding'], bytes.toString('latin1')];
        };
        expect(await seenAt(gateway.at(mode, wiring, pathOf(index)))).toEqual(await seenAt(directly(index)));
      }
    });
  });
});
