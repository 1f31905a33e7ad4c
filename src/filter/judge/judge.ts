import type { Clock } from '../../base/clock.js';
import { DriftgateError, messageOf } from '../../base/error.js';
import type { Policy } from '../../config/policy.js';
import { Catalog } from '../../drift/catalog.js';
import type { DescriptorKind } from '../../drift/descriptor.js';
import type { PinSet } from '../../drift/pin-set.js';
import type { Finding } from '../../evidence/finding.js';
import { OPEN_ARRAY } from '../../mcp/json-bytes.js';
import type { Subject } from '../../mcp/reply.js';
import type { Asset, Pdp } from '../../pins/asset.js';
import { outlineList, type ListOutline } from './list-outline.js';
import { judgeItem, LocalList } from './local-list.js';
import {
  NOTHING_FOUND,
  PDP_UNAVAILABLE,
  ruleLocally,
  ruleOnInstructions,
  ruleOnRemovals,
  ruleWithout,
  SPEC_UNAVAILABLE,
} from './local-ruling.js';
import type { Memo } from './memo.js';
import { PdpMemory, ruleByPdp } from './pdp-ruling.js';
import type { Outcome, Ruling } from './ruling.js';
import { Shelf } from './shelf.js';

/** Far above any real list. */
const MAX_LIST_ENTRIES = 100_000;

export interface Occasion {
  /** The list is known to have no other pages. */
  readonly isComplete: boolean;
  /** The HTTP method and path. */
  readonly route: string;
  readonly caller: string | undefined;
}

/** Judges for one asset, under one set of pins and one policy, and keeps its quarantine and evidence in step. */
export class Judge {
  readonly pins: PinSet | undefined;
  readonly policy: Policy;
  readonly pdpMemory: PdpMemory;
  /** For a warning header that can't wait for the reply. */
  readonly lastFindings: Record<Subject, readonly Finding[]> = { tool: [], prompt: [], instructions: [] };
  private readonly shelves: Record<DescriptorKind, Shelf> = { tool: new Shelf(), prompt: new Shelf() };

  constructor(
    readonly asset: Asset,
    private readonly memo: Memo,
    clock: Clock,
  ) {
    ({ pins: this.pins, policy: this.policy } = asset);
    this.pdpMemory = new PdpMemory(asset.quarantine, clock);
  }

  catalog(kind: DescriptorKind): Catalog | undefined {
    return kind === 'tool' ? this.pins?.tools : this.pins?.prompts;
  }

  /** Where the list at `start` ends, if those judged before help to tell. `depth` is how deep it lies. */
  recognise(kind: DescriptorKind, bytes: Buffer, start: number, depth: number): number | undefined {
    const shelf = this.shelves[kind];
    const list = this.memo.listAt(shelf, bytes, start);
    if (list) return start + list.text.length;
    if (!shelf.lastUsed || bytes[start] !== OPEN_ARRAY) return undefined;
    const outline = outlineList(bytes.subarray(start), this.policy.limits.maxDepth - depth, shelf.lastUsed);
    return outline && start + outline.root.end;
  }

  /** Only a PDP makes it wait. Throws a DriftgateError for a list that can't be read. */
  list(kind: DescriptorKind, bytes: Buffer, occasion: Occasion): Outcome | Promise<Outcome> {
    const { pdp } = this.asset;
    if (kind === 'tool' && pdp) return this.askPdp(pdp, this.read(kind, bytes), occasion);
    if (!this.pins) return this.conclude(kind, this.withoutPins(), occasion);
    if (!this.catalog(kind)) return NOTHING_FOUND;

    const list = this.read(kind, bytes);
    if (kind === 'tool') this.asset.auditor?.consider(list, occasion.route, occasion.caller);
    return this.concludeLocally(kind, list, occasion);
  }

  instructions(text: string | undefined, occasion: Occasion): Outcome {
    if (this.pins)
      return this.conclude('instructions', ruleOnInstructions(text, this.pins, this.policy), occasion);
    // The handshake still succeeds.
    const { findings, refusal } = this.withoutPins();
    return this.conclude('instructions', { findings, replacement: refusal && null }, occasion);
  }

  withoutPins(): Outcome {
    return ruleWithout(SPEC_UNAVAILABLE, this.policy.failOpen.onSpecUnavailable, this.policy);
  }

  retire(): void {
    this.memo.drop(this.shelves.tool);
    this.memo.drop(this.shelves.prompt);
  }

  private read(kind: DescriptorKind, bytes: Buffer): LocalList {
    const list = this.memo.listAt(this.shelves[kind], bytes, 0) ?? this.readAfresh(kind, bytes);
    const { quarantine } = this.asset;
    if (!quarantine.isEmpty) quarantine.sawApproved(kind, list.namesAsApproved);
    for (const { name, sighting } of list.drifted) quarantine.sawDrift(kind, name, sighting);
    return list;
  }

  private readAfresh(kind: DescriptorKind, bytes: Buffer): LocalList {
    if (bytes[0] !== OPEN_ARRAY) throw new DriftgateError('input', `its ${kind}s are not an array`);
    const shelf = this.shelves[kind];
    const { root, known } = outlineList(bytes, this.policy.limits.maxDepth, shelf.lastUsed) as ListOutline;
    const nodes = root.children ?? [];
    if (nodes.length > MAX_LIST_ENTRIES) {
      throw new DriftgateError('limit', `it lists more than ${MAX_LIST_ENTRIES} ${kind}s`);
    }
    const catalog = this.catalog(kind) ?? new Catalog(kind, []);
    const items = nodes.map(
      (node, index) =>
        known[index] ??
        this.memo.item(shelf, bytes.subarray(node.start, node.end), () => judgeItem(catalog, bytes, node)),
    );
    // The memo must not keep a much larger message alive.
    const isMostOfIt = bytes.length > 0.9 * bytes.buffer.byteLength;
    const list = new LocalList(isMostOfIt ? bytes : Buffer.from(bytes), nodes, items);
    this.memo.keepList(shelf, list);
    return list;
  }

  private async askPdp(pdp: Pdp, list: LocalList, occasion: Occasion): Promise<Outcome> {
    let kept;
    try {
      kept = await pdp.keptOf(list.bytes);
    } catch (caught) {
      return this.withoutPdp(list, messageOf(caught), occasion);
    }
    this.pdpMemory.record(list.verdicts, kept, this.pins !== undefined);
    const ruling = ruleByPdp(list, kept, this.policy.mode, this.pins !== undefined);
    return this.concludeList(
      'tool',
      occasion.isComplete ? this.withRemovals('tool', list, ruling) : ruling,
      occasion,
    );
  }

  private withoutPdp(list: LocalList, cause: string, occasion: Occasion): Outcome {
    const failsOpen = this.policy.failOpen.onPdpUnavailable;
    const outage = ruleWithout(PDP_UNAVAILABLE, failsOpen, this.policy);
    const findings = outage.findings.map((finding) => ({ ...finding, note: cause }));
    const outcome = this.conclude('tool', { ...outage, findings }, occasion);
    if (!failsOpen) return outcome;

    this.pdpMemory.forget();
    if (!this.pins) return this.conclude('tool', this.withoutPins(), occasion);
    return this.concludeLocally('tool', list, occasion);
  }

  private concludeLocally(kind: DescriptorKind, list: LocalList, occasion: Occasion): Outcome {
    const { rulings } = list;
    const asPage = (rulings.asPage ??= ruleLocally(kind, list, this.policy));
    const ruling = occasion.isComplete ? (rulings.asWhole ??= this.withRemovals(kind, list, asPage)) : asPage;
    return this.concludeList(kind, ruling, occasion);
  }

  private withRemovals(kind: DescriptorKind, list: LocalList, ofEntries: Ruling): Ruling {
    const catalog = this.catalog(kind);
    if (!catalog) return ofEntries;
    const { findings, refusal } = ruleOnRemovals(catalog, list, this.policy);
    return findings.length === 0
      ? ofEntries
      : { ...ofEntries, findings: [...ofEntries.findings, ...findings], refusal };
  }

  private concludeList(kind: DescriptorKind, ruling: Ruling, occasion: Occasion): Outcome {
    if (kind === 'tool') {
      const left = ruling.refusal ? 0 : ruling.left;
      this.asset.evidence.listJudged(ruling.findings.length === 0, occasion.isComplete ? left : undefined);
    }
    return this.conclude(kind, ruling, occasion);
  }

  private conclude(subject: Subject, outcome: Outcome, { caller }: Occasion): Outcome {
    if (outcome.findings.length > 0) this.asset.evidence.report(outcome.findings, caller);
    this.lastFindings[subject] = outcome.findings;
    return outcome;
  }
}
