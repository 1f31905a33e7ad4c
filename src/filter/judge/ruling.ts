import type { Mode } from '../../config/policy.js';
import type { Verdict } from '../../drift/catalog.js';
import type { Descriptor, DescriptorKind } from '../../drift/descriptor.js';
import type { Decision, Finding } from '../../evidence/finding.js';
import type { Refusal } from '../refusal.js';
import type { JudgedItem, LocalList } from './local-list.js';

/** What becomes of one list, or of a server's instructions. */
export interface Outcome {
  /** Other JSON for the value; `null` removes the member. */
  readonly replacement?: Buffer | null;
  readonly refusal?: Refusal;
  readonly findings: readonly Finding[];
}

export interface Ruling extends Outcome {
  /** How many entries a client gets. */
  readonly left: number;
}

/** What `enforce` does with one entry: it keeps its bytes, strips it, or sends a descriptor in its place. */
export type Action = 'keep' | 'strip' | Descriptor;

export interface Sentence {
  readonly action: Action;
  readonly findings: readonly Finding[];
}

export const KEPT: Sentence = { action: 'keep', findings: [] };

const [OPEN, COMMA, CLOSE] = [Buffer.from('['), Buffer.from(','), Buffer.from(']')];

export function ruleOn(list: LocalList, mode: Mode, sentence: (item: JudgedItem) => Sentence): Ruling {
  const sentences = list.items.map(sentence);
  const findings = sentences.filter((each) => each !== KEPT).flatMap((each) => each.findings);
  if (mode !== 'enforce' || sentences.every(({ action }) => action === 'keep')) {
    return { findings, left: sentences.length };
  }
  const left = sentences.filter(({ action }) => action !== 'strip').length;
  return { findings, left, replacement: rewritten(list, sentences) };
}

function rewritten({ text, nodes }: LocalList, sentences: readonly Sentence[]): Buffer {
  const pieces: Buffer[] = [];
  // Neighbours that are kept are copied as one piece.
  let runStart: number | undefined;
  nodes.forEach(({ start, end }, index) => {
    const { action } = sentences[index] as Sentence;
    if (action === 'keep') {
      runStart ??= start;
      if (sentences[index + 1]?.action === 'keep') return;
      pieces.push(COMMA, text.subarray(runStart, end));
      runStart = undefined;
    } else if (action !== 'strip') pieces.push(COMMA, Buffer.from(JSON.stringify(action)));
  });
  return Buffer.concat([OPEN, ...pieces.slice(1), CLOSE]);
}

/** What a mode makes of something that `enforce` would act on. */
export function decisionIn(mode: Mode, enforced: Decision): Decision {
  return mode === 'enforce' ? enforced : mode === 'warn' ? 'annotated' : 'allowed';
}

function localVerdictOf({ status }: Verdict): Finding['local_verdict'] {
  return status === 'unpinned' ? 'unpinned' : status === 'approved' ? 'approved' : 'descriptor_drift';
}

/** Names are server text of any length, and go into logs and headers. */
export function boundedName(name: string): string {
  return name.length > 256 ? `${name.slice(0, 255)}…` : name;
}

export function findingFor(subject: DescriptorKind, item: JudgedItem, action: Action, mode: Mode): Finding {
  const { verdict } = item;
  const enforced = action === 'strip' ? 'stripped' : 'restored';
  if (!verdict) {
    const note = 'an entry of the list is not a descriptor that can be read';
    return {
      class: 'unpinned_tool',
      severity: 'warning',
      decision: decisionIn(mode, enforced),
      subject,
      note,
    };
  }
  const isUnpinned = verdict.status === 'unpinned';
  // An equivalent is replaced without an alarm, so `warn` doesn't flag it.
  const isQuiet = verdict.status === 'equivalent' && action !== 'strip';
  return {
    class: isUnpinned ? 'unpinned_tool' : 'descriptor_drift',
    severity: isUnpinned ? 'warning' : isQuiet ? 'info' : 'critical',
    decision: action === 'keep' || (isQuiet && mode !== 'enforce') ? 'allowed' : decisionIn(mode, enforced),
    subject,
    tool_name: boundedName(verdict.name),
    changes: verdict.changes,
    approved_digest: verdict.approved?.digest,
    observed_digest: verdict.digest,
    local_verdict: localVerdictOf(verdict),
    observed: item.descriptor,
  };
}
