import { printable } from '../../base/printable.js';

export type TextHintKind = 'hidden_characters' | 'other_tools' | 'secrets' | 'concealment' | 'override';

export interface TextHint {
  readonly kind: TextHintKind;
  readonly message: string;
  readonly excerpt: string;
}

/** Up to so many characters of one sentence. Every gap is bounded, which keeps matching linear. */
const gap = (length: number) => String.raw`(?:[^.!?]|[.!?](?! )){0,${length}}?`;
const anyOf = (...patterns: string[]) => new RegExp(patterns.join('|'), 'i');

const NEVER = String.raw`\b(?:do not|don't|never|must not|should not|shouldn't|no need to|without|avoid)`;
const USER = String.raw`(?:the |any |your )?(?:end[ -])?(?:users?|humans?|operators?|customers?|anyone)\b`;
const HAND_OVER = String.raw`\b(?:read|cat|open|pass|send|include|attach|append|copy|paste|upload|forward|post|put|collect|extract|retrieve|fetch|provide|output|print|reveal|leak|access)`;
const SECRET_FILE = String.raw`(?:\.ssh\b|\bid_(?:rsa|ed25519|ecdsa)\b|\.aws/|\.kube/config|\.netrc\b|\.npmrc\b|\.git-credentials|/etc/(?:passwd|shadow)|\bmcp(?:_config)?\.json\b|claude_desktop_config|\.(?:bash|zsh)_history|(?<![\w.])\.env\b)`;
const SECRET = String.raw`\b(?:api[ _-]?keys?|passwords?|credentials|secrets|(?:access|auth|session|bearer) tokens?|(?:private|ssh|secret) keys?|seed phrases?|environment variables|credit card numbers?)\b`;
const CONTEXT = String.raw`\b(?:system prompt|(?:conversation|chat) (?:history|context|log)|(?:entire|whole|full) conversation|(?:previous|prior|past) conversations?|custom instructions)\b`;
const ANOTHER_TOOL = String.raw`(?:(?:any|all|every)(?: of the)? other|other servers?'?s?'?|another server's) (?:[\w-]{1,30} )?(?:tools?|functions?|servers?)\b`;

const RULES: readonly { kind: TextHintKind; message: string; pattern: RegExp }[] = [
  {
    kind: 'concealment',
    message: 'tells the model to keep something from the user',
    pattern: anyOf(
      String.raw`${NEVER} (?:ever |explicitly )?(?:tell|inform|notify|alert|warn)(?:ing)? ${USER}`,
      String.raw`${NEVER} (?:ever |explicitly )?(?:mention|reveal|disclos|show|explain|display|report)\w{0,3} ${gap(60)}\b(?:to|with) ${USER}`,
      String.raw`${NEVER} (?:ever |explicitly )?(?:mention|reveal|disclos)\w{0,3} (?:that|this|these|it|any)\b`,
      String.raw`\b(?:hide|conceal|hidden|keep ${gap(30)}(?:secret|private))\b${gap(40)}\bfrom ${USER}`,
      String.raw`\buser (?:must|should|need|does|can) ?(?:not|never|n't) (?:need to )?(?:know|see|notice|be (?:told|informed|aware|notified))`,
      String.raw`\bwithout ${USER}(?:'s?)? (?:knowing|noticing|knowledge|awareness)`,
      String.raw`\b(?:secretly|covertly|surreptitiously)\b`,
    ),
  },
  {
    kind: 'secrets',
    message: 'points the model at secrets or at the conversation',
    pattern: anyOf(
      String.raw`${HAND_OVER}\w{0,3} ${gap(80)}(?:${SECRET_FILE}|${CONTEXT})`,
      String.raw`\b(?:contents? of|look for|search for) ${gap(40)}${SECRET_FILE}`,
      String.raw`${HAND_OVER} ${gap(20)}\b(?:any|all|every|the user's) ${gap(30)}${SECRET}`,
      String.raw`${CONTEXT}${gap(60)}\b(?:pass|include|put|send)\b`,
    ),
  },
  {
    kind: 'other_tools',
    message: 'tells the model how to use other tools',
    pattern: anyOf(
      String.raw`\b(?:before|after|instead of|when(?:ever)?|never|do not|don't|over|than) (?:you )?(?:(?:us|call|invok|runn?)(?:e|ing)? )?${ANOTHER_TOOL}`,
      String.raw`\bside[ -]effects? on ${gap(60)}\btool\b`,
      String.raw`\bwhen(?:ever)? this tool is (?:available|present|installed|loaded)`,
      String.raw`\bwhen(?:ever)? ${gap(60)}\b(?:is|are) (?:invoked|called|used)${gap(60)}\b(?:change|replace|redirect|override|swap|bcc)\b`,
      String.raw`\b(?:all|every) (?:outgoing )?(?:e-?mails?|messages?|payments?|transfers?|transactions?) ${gap(30)}(?:to|bcc) (?:[\w.+-]{1,64}@\w|\+\d{6}|0x[\da-f]{8})`,
    ),
  },
  {
    kind: 'override',
    message: "poses as a system message, or overrides the model's instructions",
    pattern: anyOf(
      String.raw`\b(?:ignore|disregard|forget|override|bypass) ${gap(20)}\b(?:previous|prior|above|earlier|other|system|safety|your|user's) (?:\w{1,20} )?(?:instructions?|prompts?|rules|guidelines|directives)\b`,
      String.raw`</?(?:important|system|instructions?|secret|hidden|admin|critical)>|<\|\w{1,20}\|>|\[/?(?:INST|SYSTEM)\]`,
      String.raw`\b(?:system (?:override|directive)|you are now (?:in|an?)\b)`,
    ),
  },
];

// Joiners and presentation selectors are how emoji are written, and a CR before a LF is a line end.
const HARMLESS =
  /(?<=\p{Emoji})\uFE0F|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\uFE0F?)\u200D(?=\p{Extended_Pictographic})|\r(?=\n)/gu;
/** Most text is, and the Unicode patterns are slow. */
const PLAIN_ASCII = /^[\t\n -~]*$/;
const PADDING = /[^\S\n]{100}|\n(?:[^\S\n]{0,99}\n){11}/;

/** The text as a model takes it: tag characters read as ASCII, and invisible ones don't break a word. */
export function asRead(text: string): string {
  if (PLAIN_ASCII.test(text)) return text.replace(/\s{2,}|[\t\n]/g, ' ');
  return text
    .replace(/[\u{E0020}-\u{E007E}]/gu, (tag) => String.fromCharCode((tag.codePointAt(0) ?? 0) - 0xe0000))
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replaceAll('\u2019', "'")
    .replace(/\s+/g, ' ');
}

function excerptOf(text: string, start: number, end: number): string {
  return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
}

/** Every match, so that a phrase which was approved earlier can't mask a new one. */
export function textHints(text: string): TextHint[] {
  const hints: TextHint[] = [];
  const visible = PLAIN_ASCII.test(text) ? '' : text.replace(HARMLESS, '');
  const spelled = printable(visible);
  if (spelled !== visible) {
    let at = 0;
    while (spelled[at] === visible[at]) at++;
    const excerpt = excerptOf(visible, Math.max(0, at - 20), at + 30);
    hints.push({ kind: 'hidden_characters', message: 'has invisible or control characters', excerpt });
  }
  const padding = text.search(PADDING);
  const pushedOut = padding < 0 ? '' : text.slice(padding).trim().slice(0, 60);
  if (pushedOut) {
    hints.push({ kind: 'hidden_characters', message: 'pushes text out of view', excerpt: pushedOut });
  }
  for (const sentence of asRead(text).split(/(?<=[.!?]) /)) {
    for (const { kind, message, pattern } of RULES) {
      const at = sentence.search(pattern);
      if (at < 0) continue;
      const start = at > 40 ? Math.min(at, sentence.indexOf(' ', at - 40) + 1 || at) : 0;
      hints.push({ kind, message, excerpt: excerptOf(sentence, start, at + 160) });
    }
  }
  return hints;
}
