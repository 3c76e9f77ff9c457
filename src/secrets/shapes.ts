// Secrets that are known by their looks. A pattern masks its group `secret`, or else all that it matches. Each starts
// at a fixed mark and looks ahead by a bounded length, so that a search stays linear.

/** In JSON text, a URL or coloured output, a key may follow an escape. */
const boundary = String.raw`(?:^|[^\w-]|\\[nrt]|%[\dA-F]{2}|\[[\d;]{0,12}m)`
/** The mark comes before the look at what precedes it, which is many times quicker. */
const beginning = (marks: string): string => `(?:${marks})(?<=${boundary}(?:${marks}))`
const prefixes = [
  ...['sk-', 'xai-', 'gsk_', 'pplx-', 'r8_', 'nvapi-', 'csk-', 'tvly-', 'lsv2_', 'whsec_', 'pypi-'],
  // Not npm_package_name or hf_hub_download.
  ...['hf_(?!hub_)', 'npm_(?!package_|config_)'],
  ...['[sr]k_(?:live|test)_', 'gh[pousr]_', 'github_pat_', 'glpat-', 'xox[abeprs]-', 'xapp-', String.raw`ya29\.`],
].join('|')
const lineBreak = String.raw`(?:\s|\\{1,4}[nr]){1,40}`

export const keyShapes: readonly RegExp[] = [
  // An ordinary name with such a prefix has no run of 16 letters and digits. A key may also have been cut short.
  new RegExp(
    String.raw`${beginning(prefixes)}(?:(?=[\w-]{0,200}[A-Za-z\d]{16})[\w-]{20}[\w-]*|[\w-]{8,200}(?=…))`,
    'g',
  ),
  new RegExp(String.raw`${beginning('AIza|eyJ')}[\w-]{8,200}(?=…)`, 'g'),
  new RegExp(String.raw`${beginning('AIza')}[\w-]{35}|${beginning('A[KS]IA')}[A-Z\d]{16}\b`, 'g'),
  new RegExp(String.raw`${beginning('eyJ')}[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]*`, 'g'),
  new RegExp(
    String.raw`-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----${lineBreak}(?<secret>[\w+/=]{16,8000}(?:${lineBreak}[\w+/=]{1,80}){0,200})`,
    'dg',
  ),
]

/** These have a `secret` by its place alone, so it may be a stand-in or a piece of code. */
export const secretPlaces: readonly RegExp[] = [
  /:\/\/[^\s:/@"'\\]{0,200}:(?!\d+[…?#])(?<secret>[^\s/"'\\…]{1,500})[@…]/dg,
  /\b(?:[Bb]earer|Basic) (?<secret>(?=[\w.~+/=-]{0,100}[\d=])[\w.~+/=-]{16}[\w.~+/=-]*)/dg,
  // A field, header or parameter. Many a "key" or "token" is only an id, and a value with a dot may be code.
  /[:=](?<=(?:(?:api|secret|access)[-_]?key|(?:access|auth|refresh)[-_]?token|secret|password)\\?["']? ?.) ?\\?["']?(?<secret>(?=[\w+/-]{0,100}[a-z\d]{16})(?=[\w+/-]{0,100}\d[a-z\d]{0,20}\d)[\w+/-]{16,500}={0,2})(?![\w(])/dgi,
]

/** A line of a `.env` file or of `env`, whose variable this process need not have. */
export const assignment =
  /=(?<=(?:^|\W|\\n)(?<name>[A-Z][A-Z\d_]{1,80})=)\\?["']?(?<secret>(?=[^\s"'\\]{0,100}\d)[^\s"'`\\$<{([][^\s"'`\\([]{7,500})(?![^\s"'`\\])/dg

/** The end of a text, where more of a key or of a URL's password may follow. */
export const unfinishedShape = new RegExp(
  String.raw`(?:${beginning(`${prefixes}|AIza|A[KS]IA|eyJ`)}[\w.-]{0,500}|://[^\s:/@]{0,200}:(?!\d*$)[^\s/@]{1,500})$`,
)

/** A provider may quote a key that it refused, whole or in part, so its errors are masked at the least suspicion. */
export const providerErrorShapes: readonly RegExp[] = [
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=*-]{8,}/g,
  /(?<=(?:key|token|secret|password|sig)(?: provided)?["']? ?[:=] ?["']?)[^\s"'&,]+/gi,
  /(?<=:\/\/)[^\s/@]+(?=@)/g,
  new RegExp(String.raw`\b(?:${prefixes}|AIza)[\w*-]{6,}`, 'g'),
  // A long run of letters and digits, unless it is the id of an item or a request.
  /(?<![a-z\d]|\b(?:rs|fc|msg|resp|req|call|toolu)_)(?=[a-z]*\d)[a-z\d]{24,}/gi,
]

/** A connection string that somebody typed may be malformed, and its password need not be escaped. */
export const typedShapes: readonly RegExp[] = [
  /:\/{1,3}[^\s:/@]{0,200}:(?!PASSWORD@)(?<secret>\S{1,500})@/dg,
  /\bpassword\s{0,9}=\s{0,9}(?<secret>'[^']{0,500}'|[^\s&'"]+)/dgi,
]

const standIns = new RegExp(
  '^(?:tableread(?:-dummy)?|dummy|(?:my|your)?[-_]?(?:pass(?:word)?|secret|token|(?:api[-_]?)?key)|postgres|changeme|' +
    String.raw`development|production|placeholder|not[-_]needed|lm-studio|\[masked\]|\*+|\$[A-Z_]+|\$?\{.*\}|<.*>|%s)$`,
  'i',
)

/** What people write where a secret would go. To mask it would hide nothing, and garble ordinary text. */
export function isStandIn(value: string): boolean {
  return standIns.test(value)
}
