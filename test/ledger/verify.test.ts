import { join } from 'node:path';
import { canonicalJson } from '../../src/base/canonical.js';
import { sha256 } from '../../src/base/sha256.js';
import { verifyLines } from '../../src/ledger/verify.js';
import { parseStoredMandate } from '../../src/mandate/inline/stored-mandate.js';
import { scratchFolder } from '../support/paths.js';
import { claimOf, ledgerAt, linesOf, mandateDocument, newSigner, requestOf } from '../support/payments.js';

const signer = newSigner();
const stranger = newSigner();
const opened = [];
afterAll(() => Promise.all(opened.map((ledger) => ledger.close())));

function open(location, options = {}) {
  opened.push(ledgerAt(location, { signer, ...options }));
  return opened.at(-1);
}
const pay = (ledger) => ledger.decide(requestOf([claimOf()]));

/** Five receipts, each in a commit of its own. */
async function smallLedger() {
  const location = { sqlitePath: join(scratchFolder(), 'ledger.db') };
  const logged = [];
  const ledger = open(location, { onCheckpoint: (checkpoint) => logged.push(checkpoint) });
  await ledger.add(parseStoredMandate(mandateDocument()), 'test');
  for (let n = 0; n < 4; n++) await pay(ledger);
  return { ledger, location, logged: [...logged], lines: await linesOf(ledger) };
}

const verify = (lines, logged = [], signers = [signer]) =>
  verifyLines([lines], { keys: new Set(signers.map(({ publicKey }) => publicKey)), logged });

const edited = (lines, seq) =>
  lines.with(seq - 1, lines[seq - 1].replace('"amount_minor":100', '"amount_minor":1'));

/** The hashes made right again up to a receipt, as anyone can. */
function rehashed(lines, through) {
  let prev = '0'.repeat(64);
  return lines.map((line, index) => {
    if (index >= through) return line;
    const body = { ...JSON.parse(line), prev };
    delete body.hash;
    prev = sha256(canonicalJson(body));
    return JSON.stringify({ ...body, hash: prev });
  });
}

function resigned(lines, by) {
  const { seq, hash, time } = JSON.parse(lines.at(-2));
  return lines.with(-1, JSON.stringify(by.checkpoint(seq, hash, time)));
}

describe('an export', () => {
  let lines, logged;
  beforeAll(async () => ({ lines, logged } = await smallLedger()));

  test('verifies, also with other key order, spacing and line ends', async () => {
    expect(await verify(lines, logged)).toMatchObject({ ok: true, receipts: 5, keys: [signer.publicKey] });
    const reversed = (line) => JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(line)).reverse()));
    expect(await verify([...lines.map((line) => ` ${reversed(line)}\r`), ''])).toMatchObject({ ok: true });
  });

  test.each([
    ['an edit', () => edited(lines, 3), 3, /doesn't match its hash/],
    ['an edit with a new hash', () => rehashed(edited(lines, 3), 3), 3, /receipt 4 was chained to/],
    ['a duplicate key', () => lines.with(2, lines[2].replace('{', '{"verdict":"DENY",')), 3, /duplicate key/],
    ['a deleted receipt', () => lines.toSpliced(1, 1), 2, /missing/],
    ['a deleted start', () => lines.slice(1), 1, /missing/],
    ['a swap', () => lines.with(1, lines[2]).with(2, lines[1]), 2, /missing/],
    ['a torn line', () => lines.with(3, lines[3].slice(0, 50)), 4, /can't be read/],
    ['a cut end', () => lines.slice(0, 3), 4, /no checkpoint follows/],
    ['cut receipts', () => lines.toSpliced(3, 2), 4, /vouches for 5 receipts/],
    ['an old checkpoint', () => lines.with(-1, JSON.stringify(logged[1])), 3, /only 2 of 5/],
    ['a rewritten chain', () => rehashed(edited(lines, 3), 5), 1, /rewritten between here and receipt 5/],
    ['another key', () => resigned(rehashed(edited(lines, 3), 5), stranger), 1, /not trusted/],
    [
      'an edited checkpoint',
      () => lines.with(-1, lines[5].replace('"time":"2', '"time":"1')),
      1,
      /no valid signature/,
    ],
  ])('shows %s', async (_what, damage, seq, problem) => {
    const { ok, broken } = await verify(damage());
    expect({ ok, broken }).toEqual({ ok: false, broken: { seq, problem: expect.stringMatching(problem) } });
  });

  test('logged checkpoints show a roll-back, and place a rewrite even by the holder of the key', async () => {
    const rolledBack = [...lines.slice(0, 3), JSON.stringify(logged[2])];
    expect((await verify(rolledBack)).ok).toBe(true);
    expect((await verify(rolledBack, logged)).broken.seq).toBe(4);
    expect((await verify([], logged)).broken.seq).toBe(1);
    expect((await verify(resigned(rehashed(edited(lines, 3), 5), signer), logged)).broken.seq).toBe(3);
  });

  test('a newer format is refused, not called broken', async () => {
    await expect(verify(['{"v":2}'])).rejects.toThrow(/format 2.*upgrade/);
  });
});

describe('a later payment launders nothing', () => {
  async function replaceContent(ledger, lines) {
    const rows = lines.slice(0, -1).map((line) => {
      const { hash, ...body } = JSON.parse(line);
      return { seq: body.seq, hash, body: canonicalJson(body) };
    });
    const store = await ledger.store();
    await store.write(async (db) => {
      await db.deleteFrom('ledger_receipts').execute();
      await db.deleteFrom('ledger_charges').execute();
      await db.insertInto('ledger_receipts').values(rows).execute();
      await db.updateTable('ledger_head').set('checkpoint', lines.at(-1)).execute();
    });
  }

  test.each([
    ['under another key', (line) => line, /quoted in receipt 6 is signed by .* not trusted/],
    ['in our name', (line) => line.replace(stranger.publicKey, signer.publicKey), /no valid signature/],
  ])('of a chain that was forged %s while the service was down', async (_how, disguise, problem) => {
    const { ledger, location, lines } = await smallLedger();
    await replaceContent(ledger, resigned(rehashed(edited(lines, 3), 5), stranger).map(disguise));
    await pay(open(location));
    expect((await verify(await linesOf(ledger))).broken.problem).toMatch(problem);
  });

  test('of a store that was rolled back under a running service', async () => {
    const { ledger, lines, logged } = await smallLedger();
    await replaceContent(ledger, [...lines.slice(0, 3), JSON.stringify(logged[2])]);
    await pay(ledger);
    expect((await verify(await linesOf(ledger))).broken).toMatchObject({ seq: 4 });
  });

  test('but a new key takes over from an old one that is still trusted', async () => {
    const { ledger, location } = await smallLedger();
    await pay(open(location, { signer: stranger }));
    const result = await verify(await linesOf(ledger), [], [signer, stranger]);
    expect(result).toMatchObject({ ok: true, receipts: 7, keys: [signer.publicKey, stranger.publicKey] });
  });
});
