import { printable } from './words.ts'

const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' }

/** Text that is already HTML. */
export interface Markup {
  readonly markup: string
}

type Filling = string | number | Markup | undefined | readonly Filling[]

function markupOf(filling: Filling): string {
  if (typeof filling !== 'object') return String(filling ?? '').replace(/[&<>"']/g, (mark) => entities[mark] ?? mark)
  return 'markup' in filling ? filling.markup : filling.map(markupOf).join('')
}

/** A template whose every filling stays text, unless it is `Markup`. */
export function html(parts: TemplateStringsArray, ...fillings: Filling[]): Markup {
  return { markup: parts.map((part, index) => part + markupOf(fillings[index])).join('') }
}

/** XML 1.0 has no way to write a control character or a noncharacter. */
export function xmlText(text: string): string {
  return printable(text).replace(/[\ufffe\uffff]/g, '\ufffd')
}

interface Page {
  title: string
  style: string
  /** The SHA-256, in base64, of the one script that may run. */
  scriptHash?: string
}

/** A whole page, which may load nothing else. */
export function pageOf({ title, style, scriptHash }: Page, body: Markup): string {
  const scripts = scriptHash && html`; script-src 'sha256-${scriptHash}'`
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'${scripts}">
<title>${title}</title>
<style>${{ markup: style }}</style>
</head>
<body>
${body}
</body>
</html>
`.markup
}
