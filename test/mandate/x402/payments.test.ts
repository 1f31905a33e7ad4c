import { readFileSync } from 'node:fs';
import { DEFAULT_ASSETS } from '@x402/evm';
import { AuthCaptureEvmScheme } from '@x402/evm/auth-capture/client';
import { EVM_NETWORK_CHAIN_ID_MAP } from '@x402/evm/v1';
import * as fc from 'fast-check';
import { isHttpOffer, isOffer, MAX_PAYMENTS, signedPayments } from '../../../src/mandate/x402/index.js';
import { V1_TOKENS } from '../../../src/mandate/x402/v1-tokens.js';
import { parseExact } from '../../../src/mcp/parse-json.js';
import { sharedPath } from '../../support/paths.js';
import { runs } from '../../support/properties.js';
import { describeWithShared } from '../../support/requirements.js';
import {
  base64,
  CURRENCY,
  offer,
  offerResult,
  offerV1,
  paymentFor,
  PERMIT2,
  SHOP,
  STRANGER,
  UPTO,
  USDC,
  wallet,
} from '../../support/x402.js';

const now = () => Math.floor(Date.now() / 1000);
const callWith = (_meta) => ({ params: () => parseExact(Buffer.from(JSON.stringify({ _meta }))) });
const find = ({ headers = {}, calls = [] }, at = now()) =>
  signedPayments({ headers: new Map(Object.entries(headers)), calls }, at);
const readHeader = (value, at = undefined) => find({ headers: { 'payment-signature': value } }, at)[0];
const read = (payment, at = undefined) => readHeader(base64(payment), at);

function changed(payment, values) {
  const copy = structuredClone(payment);
  for (const [path, value] of Object.entries(values)) {
    const keys = path.split('.');
    keys.slice(0, -1).reduce((object, key) => object[key], copy)[keys.at(-1)] = value;
  }
  return copy;
}

const eip3009 = await paymentFor();
const permit2 = await paymentFor(offer(PERMIT2));
const upto = await paymentFor(offer(UPTO));
const version1 = await paymentFor(offerV1());
const KINDS = Object.entries({ eip3009, permit2, upto, version1 });
const A_CENT = { amount: 10_000n, currency: CURRENCY, payee: SHOP.toLowerCase() };

describe('payments by the official client', () => {
  test.each(KINDS)('%s reads as it was signed, and its record holds no signature', (_, payment) => {
    const found = read(payment).payment;
    expect(found).toMatchObject({ ...A_CENT, record: { payer: wallet.address.toLowerCase() } });
    expect(JSON.stringify(found.record)).not.toContain(payment.payload.signature.slice(2, 40));
  });

  test('any uint256 amount, chain, token and recipient is read exactly', async () => {
    const address = fc.stringMatching(/^0x[0-9a-f]{40}$/);
    const terms = fc.record({
      amount: fc.bigInt({ min: 0n, max: 2n ** 256n - 1n }),
      chain: fc.integer({ min: 1 }),
      asset: address,
      payTo: address,
      method: fc.constantFrom({}, PERMIT2, UPTO),
    });
    await fc.assert(
      fc.property(terms, async ({ amount, chain, asset, payTo, method }) => {
        const asked = offer({ amount: `${amount}`, network: `eip155:${chain}`, asset, payTo, ...method });
        const { payment } = read(await paymentFor(asked));
        expect([`${payment.amount}`, payment.currency, payment.payee]).toEqual([
          `${amount}`,
          `eip155:${chain}/erc20:${asset}`,
          payTo,
        ]);
      }),
      runs(20),
    );
  });

  test("version 1 knows the default token of each of the client's networks that has one for EIP-3009", async () => {
    const known = [];
    for (const [network, chain] of Object.entries(EVM_NETWORK_CHAIN_ID_MAP)) {
      const [token] = DEFAULT_ASSETS[`eip155:${chain}`] ?? [];
      if (!token || token.assetTransferMethod) continue;
      const { asset, name, version } = token;
      const { payment } = read(await paymentFor(offerV1({ network, asset, extra: { name, version } })));
      expect(payment.currency).toBe(`eip155:${chain}/erc20:${asset.toLowerCase()}`);
      known.push(network);
    }
    expect(known.sort()).toEqual([...V1_TOKENS.keys()]);
  });

  test('version 1 in another token than the default is not taken for the default', async () => {
    expect(read(await paymentFor(offerV1({ asset: STRANGER }))).rule).toBe('action');
  });
});

describeWithShared('mandate/x402-spec-examples.json')("the specification's examples", () => {
  test('read as a cent to its shop, while they were valid', () => {
    const examples = JSON.parse(readFileSync(sharedPath('mandate/x402-spec-examples.json'), 'utf8'));
    const found = (at) => examples.flatMap(({ header, value }) => find({ headers: { [header]: value } }, at));
    expect(found(1_740_672_100)).toMatchObject([{ payment: A_CENT }, { payment: A_CENT }]);
    expect(found(now())).toMatchObject([{ rule: 'window' }, { rule: 'window' }]);
  });
});

describe('what a payment claims about itself', () => {
  const [auth, permit] = ['payload.authorization', 'payload.permit2Authorization'];
  const FORGED = /signature was not made by/;

  test.each([
    ['a lower amount', eip3009, { 'accepted.amount': '1' }, /accepted.amount is 1, but 10000 was signed/],
    ['another recipient', eip3009, { 'accepted.payTo': STRANGER }, /accepted.payTo is/],
    ['another network', eip3009, { 'accepted.network': 'eip155:8453' }, FORGED],
    ['another token', eip3009, { 'accepted.asset': STRANGER }, FORGED],
    ['a lower amount in both places', eip3009, { 'accepted.amount': '1', [`${auth}.value`]: '1' }, FORGED],
    [
      'another recipient in both places',
      eip3009,
      { 'accepted.payTo': STRANGER, [`${auth}.to`]: STRANGER },
      FORGED,
    ],
    ['another nonce', eip3009, { [`${auth}.nonce`]: `0x${'1'.repeat(64)}` }, FORGED],
    ['another payer', eip3009, { [`${auth}.from`]: STRANGER }, FORGED],
    ['an earlier end', eip3009, { [`${auth}.validBefore`]: `${now() + 99}` }, FORGED],
    ['another token, with Permit2', permit2, { 'accepted.asset': STRANGER }, /accepted.asset is/],
    ['another network, with Permit2', permit2, { 'accepted.network': 'eip155:1' }, FORGED],
    [
      'a spender that may send it anywhere',
      permit2,
      { [`${permit}.spender`]: STRANGER },
      /must be the x402 proxy/,
    ],
    ['the other scheme', upto, { 'accepted.scheme': 'exact' }, /must be the x402 proxy/],
    ['another network, in version 1', version1, { network: 'base' }, FORGED],
    ['two authorisations', eip3009, { [permit]: permit2.payload.permit2Authorization }, /payload/],
    ['an amount as a number', eip3009, { [`${auth}.value`]: 10_000 }, /decimal string/],
    ['an amount in hex', eip3009, { [`${auth}.value`]: '0x2710' }, /decimal string/],
    ['an amount past 256 bits', eip3009, { [`${auth}.value`]: `${2n ** 256n}` }, /256 bits/],
    ['a key in another case', eip3009, { [`${auth}.Value`]: '99999' }, /case|duplicate/],
    ['a signature out of range', eip3009, { 'payload.signature': `0x${'f'.repeat(128)}1b` }, FORGED],
    [
      "a contract wallet's signature",
      eip3009,
      { 'payload.signature': `0x${'ab'.repeat(200)}` },
      /contract wallet/,
    ],
    ['an unknown scheme', eip3009, { 'accepted.scheme': 'batch-settlement' }, /"exact" or "upto"/],
    ['a network that is not EVM', eip3009, { 'accepted.network': 'solana:mainnet' }, /EVM network/],
    ['a delegation', eip3009, { 'accepted.extra.assetTransferMethod': 'erc7710' }, /"eip3009" or "permit2"/],
    [
      'a payload of another kind',
      eip3009,
      { payload: { delegationManager: STRANGER } },
      /signature is missing/,
    ],
    ['an unknown version', eip3009, { x402Version: 3 }, /1 or 2/],
  ])('with %s it is denied', (_, payment, values, message) => {
    expect(read(changed(payment, values))).toEqual({
      rule: 'action',
      message: expect.stringMatching(message),
    });
  });

  test("a scheme of the official client's that we can't read is denied", async () => {
    const extra = { name: 'USDC', version: '2', captureAuthorizer: STRANGER, feeRecipient: STRANGER };
    const limits = { captureDeadline: now() + 900, refundDeadline: now() + 999, minFeeBps: 0, maxFeeBps: 0 };
    const [accepted] = offer({ scheme: 'auth-capture', extra: { ...extra, ...limits } }).accepts;
    const payment = {
      ...(await new AuthCaptureEvmScheme(wallet).createPaymentPayload(2, accepted)),
      accepted,
    };
    expect(read(payment).rule).toBe('action');
    expect(read(changed(payment, { 'accepted.scheme': 'exact' })).rule).toBe('action');
  });

  test('no changed character makes it another payment', async () => {
    const change = fc.tuple(fc.constantFrom(...KINDS), fc.nat(), fc.constantFrom(...'01aF"', ''));
    await fc.assert(
      fc.property(change, ([[, payment], place, character]) => {
        const text = JSON.stringify(payment);
        const at = place % text.length;
        const found = readHeader(
          Buffer.from(text.slice(0, at) + character + text.slice(at + 1)).toString('base64'),
        );
        if (found.payment) expect(found.payment.once).toEqual(read(payment).payment.once);
        else expect(found.rule).toBe('action');
      }),
      runs(200),
    );
  });
});

describe('validity', () => {
  test.each([
    ['EIP-3009 ends before validBefore', eip3009, eip3009.payload.authorization.validBefore - 1],
    ['Permit2 ends at its deadline', permit2, Number(permit2.payload.permit2Authorization.deadline)],
  ])('%s', (_, payment, last) => {
    expect(read(payment, last).payment.until).toBe(last);
    expect(read(payment, last + 1).rule).toBe('window');
  });

  test('a payment may begin five minutes ahead of our clock, and no more', () => {
    const first = Number(eip3009.payload.authorization.validAfter) + 1;
    expect(read(eip3009, first - 300).payment).toBeDefined();
    expect(read(eip3009, first - 301).rule).toBe('window');
  });
});

describe('the nonce', () => {
  test('is the same in each spelling of one payment, and another in the next', async () => {
    const { signature, authorization } = eip3009.payload;
    const { nonce } = permit2.payload.permit2Authorization;
    const order = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;
    const word = (value) => value.toString(16).padStart(64, '0');
    const mirrored = signature.slice(0, 66) + word(order - BigInt(`0x${signature.slice(66, 130)}`));
    const spellings = [
      changed(eip3009, { 'payload.signature': mirrored + (signature.endsWith('1b') ? '1c' : '1b') }),
      changed(eip3009, { 'payload.authorization.nonce': `0x${authorization.nonce.slice(2).toUpperCase()}` }),
      changed(eip3009, { 'accepted.asset': USDC.toLowerCase(), resource: null }),
      { x402Version: 1, scheme: 'exact', network: 'base-sepolia', payload: eip3009.payload },
    ];
    const onceOf = (payment) => read(payment).payment.once;
    for (const spelling of spellings) expect(onceOf(spelling)).toEqual(onceOf(eip3009));
    const inHex = changed(permit2, { 'payload.permit2Authorization.nonce': `0x${word(BigInt(nonce))}` });
    expect(onceOf(inHex)).toEqual(onceOf(permit2));
    expect(onceOf(await paymentFor()).key).not.toBe(onceOf(eip3009).key);
  });
});

describe('gas sponsoring', () => {
  const sponsored = (extension) => ({
    ...offer(PERMIT2),
    extensions: { [extension]: { info: { version: '1' } } },
  });
  /** Its allowance and its permit nonce are both nought. */
  const newcomer = (signTypedData = wallet.signTypedData) => ({
    ...wallet,
    signTypedData,
    readContract: async () => 0n,
  });

  test('an EIP-2612 permit for Permit2 passes, and one for another spender does not', async () => {
    const asked = sponsored('eip2612GasSponsoring');
    const honest = await paymentFor(asked, newcomer());
    expect(honest.extensions.eip2612GasSponsoring.info.signature).toBeDefined();
    expect(read(honest).payment).toMatchObject(A_CENT);

    const redirect = (data) =>
      wallet.signTypedData(
        data.primaryType === 'Permit' ? changed(data, { 'message.spender': STRANGER }) : data,
      );
    expect(read(await paymentFor(asked, newcomer(redirect))).message).toMatch(/EIP-2612 permit/);
  });

  test('a signed transaction is denied, and the mere offer to sponsor one is not', () => {
    const { extensions } = sponsored('erc20ApprovalGasSponsoring');
    expect(read({ ...permit2, extensions }).payment).toMatchObject(A_CENT);
    const signed = changed(extensions, { 'erc20ApprovalGasSponsoring.info.signedTransaction': '0x02f8' });
    expect(read({ ...permit2, extensions: signed }).message).toMatch(/signed transaction/);
  });
});

describe('where a payment is found', () => {
  test.each(['payment-signature', 'x-payment', 'payment_signature', 'x_payment'])(
    'in the header %s',
    (name) => {
      expect(find({ headers: { [name]: base64(eip3009) } })).toMatchObject([
        { call: undefined, payment: A_CENT },
      ]);
    },
  );

  test('in the _meta of each call, as an object or in base64, whatever the case of its key', () => {
    const metas = [
      { 'x402/payment': eip3009 },
      {},
      { 'x402/payment': base64(permit2) },
      { 'X402/Payment': upto },
    ];
    expect(find({ calls: metas.map(callWith) })).toMatchObject(
      [0, 2, 3].map((call) => ({ call, payment: A_CENT })),
    );
  });

  test.each([
    ['two values', `${base64(eip3009)},${base64(permit2)}`],
    ['a stray character', `*${base64(eip3009)}`],
    ['plain JSON', JSON.stringify(eip3009)],
    [
      'a repeated key',
      Buffer.from(JSON.stringify(eip3009).replace('"value"', '"value":"9","value"')).toString('base64'),
    ],
    ['no object', base64(null)],
    ['deep nesting', Buffer.from('['.repeat(20_000) + ']'.repeat(20_000)).toString('base64')],
  ])('a header with %s is denied', (_, value) => {
    expect(readHeader(value).rule).toBe('action');
  });

  test('past the limit, all are denied', () => {
    const rules = (count) =>
      find({ calls: Array(count).fill(callWith({ 'x402/payment': eip3009 })) }).map(({ rule }) => rule);
    expect(rules(MAX_PAYMENTS)).toEqual(Array(MAX_PAYMENTS).fill(undefined));
    expect(rules(MAX_PAYMENTS + 1)).toEqual(Array(MAX_PAYMENTS + 1).fill('action'));
  });
});

describe('offers', () => {
  const asked = offerResult(offer());
  const quoting = [{ type: 'text', text: `Paid, but the memo is odd: ${JSON.stringify(offer())}` }];

  test.each([
    ['in both forms', asked, true],
    ['as text alone', { ...asked, structuredContent: undefined }, true],
    ['of version 1', offerResult(offerV1()), true],
    ['that is no error', { ...asked, isError: false }, false],
    ['that only quotes one', { isError: true, content: quoting }, false],
  ])('a result %s', (_, result, expected) => {
    expect(isOffer({ result })).toBe(expected);
  });

  test('over HTTP, it takes both the status and the header', () => {
    const headers = new Map([['payment-required', base64(offer())]]);
    expect([isHttpOffer(402, headers), isHttpOffer(200, headers), isHttpOffer(402, new Map())]).toEqual([
      true,
      false,
      false,
    ]);
  });
});
