import { baseStyle } from '../../../text/page/style.ts'

const findings = `
:root { --warn: light-dark(#96600a, #eeb04a); }
.broke { --tone: var(--bad); }
.advice { --tone: var(--warn); }
.known, .inherited, .untried { --tone: var(--soft); }
.held { --tone: var(--good); }
a { color: var(--accent); text-decoration: none; }
a:hover { text-decoration: underline; }
code { font: 12px var(--mono); overflow-wrap: anywhere; }
header { display: grid; grid-template-columns: minmax(0, 1fr) auto; gap: 0 16px; }
header p { grid-column: 1 / -1; }
header a { white-space: nowrap; }
h1.passed::before { content: "✓ "; color: var(--good); }
main { display: grid; grid-template-columns: clamp(240px, 22%, 340px) minmax(0, 1fr); align-items: start; gap: 16px; }
nav { position: sticky; top: 12px; max-height: calc(100vh - 110px); padding-bottom: 6px; overflow: auto; scrollbar-width: thin; }
nav h3 { display: flex; justify-content: space-between; gap: 8px; margin: 13px 14px 5px; }
nav h3 small { font-size: inherit; }
nav a { display: block; padding: 7px 14px; color: inherit; font-size: 13px; }
nav a:hover { background: var(--sunk); text-decoration: none; }
nav a[aria-current="true"] { background: color-mix(in srgb, var(--accent) 13%, transparent); box-shadow: inset 3px 0 var(--accent); }
nav code, .kind code { color: var(--tone); font-weight: 600; }
nav a > span { display: -webkit-box; overflow: hidden; overflow-wrap: anywhere; -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
article { display: none; flex-direction: column; gap: 12px; scroll-margin-top: 100vh; }
article:target, main:not(:has(article:target)) article:first-child { display: flex; }
article small, nav code span { display: inline-block; }
article h2 { font-size: 17px; }
article h3 { margin: 11px 0 3px; }
.kind { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 2px 12px; margin-bottom: 4px; color: var(--soft); font-size: 13px; }
.error { color: var(--soft); }
.error b { color: var(--ink); font-weight: 600; }
.replay { display: flex; align-items: start; gap: 8px; }
.replay pre { flex: 1; min-width: 0; padding-block: 5px; user-select: all; }
.told { margin: 0; padding-left: 40px; }
#known p { margin-top: 8px; white-space: pre-wrap; }
#gaps ul { margin: 8px 0 0; padding-left: 18px; }
#gaps li::first-letter { text-transform: uppercase; }
#gaps b { font-weight: 600; }
`

const lanes = `
.runs { --lane: 36px; font-size: 13px; overflow: clip; }
.user { --hue: light-dark(#a260dc, #b985ea); --place: 0; }
.model { --place: 1; }
.tools { --hue: light-dark(#17a083, #3cc2a2); --place: 2; }
.store { --hue: light-dark(#7b8494, #8d97a8); --place: 3; }
.runs ol { margin: 0; padding: 0; list-style: none; }
.runs li, .heads { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); }
.heads { position: sticky; top: 0; z-index: 1; border-bottom: 1px solid var(--line); background: var(--card); }
.heads > div { display: flex; align-items: baseline; gap: 6px; padding: 9px 8px; }
.heads b { font-weight: 600; }
.names { display: flex; }
.names i { width: var(--lane); color: color-mix(in srgb, var(--hue) 75%, var(--ink)); font-size: 10px; font-style: normal; font-weight: 500; text-align: center; }
.runs .calm { border-left: 1px solid var(--line); }
.runs li > div {
  position: relative; padding: 4px 12px 4px calc(14px + 4 * var(--lane));
  background-image: repeating-linear-gradient(90deg, transparent 0 calc(var(--lane) / 2), var(--line) 0 calc(var(--lane) / 2 + 1px), transparent 0 var(--lane));
  background-position: 8px 0; background-size: calc(4 * var(--lane)) 100%; background-repeat: no-repeat;
}
.step > i { position: absolute; top: 8px; left: calc(3px + (var(--place) + 0.5) * var(--lane)); width: 11px; height: 11px; border-radius: 4px; background: var(--hue); }
.step > i::after { content: ""; position: absolute; top: 5px; left: 13px; width: calc((3.5 - var(--place)) * var(--lane) - 7px); border-top: 1px dotted var(--hue); opacity: 0.55; }
.step.request > i { background: var(--card); box-shadow: inset 0 0 0 2px var(--hue); }
.step.trouble > i { --hue: var(--bad); }
.step.all > i { top: 11px; left: calc(3px + var(--lane) / 2); width: calc(3 * var(--lane) + 11px); height: 5px; }
.step.all > i::after { display: none; }
.step button { padding: 0; border: 0; border-radius: 2px; background: none; text-align: left; white-space: normal; text-decoration: underline dotted var(--soft); text-underline-offset: 3px; }
.step.request button, .step button:hover { color: var(--accent); text-decoration-color: currentColor; }
.alike p, .calm p { color: var(--soft); }
.runs li:not(.alike) .calm p, .breach p { color: var(--ink); }
.runs li > .breach { background-color: color-mix(in srgb, var(--tone) 11%, transparent); box-shadow: inset 3px 0 var(--tone); }
.breach strong { display: block; margin: 2px 0; color: var(--tone); font-weight: 500; }
.runs li > div:has(.move) { background-color: color-mix(in srgb, var(--warn) 13%, transparent); box-shadow: inset 3px 0 var(--warn); }
.move { color: var(--warn); font-weight: 500; }
.move b, .breach b { margin-right: 3px; font-size: 10px; font-weight: 700; letter-spacing: 0.05em; text-transform: uppercase; }
.runs .fold, .history .fold { display: block; padding: 4px; background: var(--sunk); color: var(--soft); font-size: 12px; text-align: center; }
.alone li, .alone .heads { grid-template-columns: minmax(0, 1fr); }
.runs.alone .calm, .switch { display: none; }
`

const grid = `
.legend, .moves { margin: 8px 0; padding: 0; list-style: none; }
.legend { display: flex; flex-wrap: wrap; gap: 4px 16px; font-size: 13px; }
.mark { border: 1px solid transparent; border-radius: 5px; background: color-mix(in srgb, var(--tone) 13%, transparent); color: var(--tone); font-size: 12px; font-style: normal; font-weight: 600; }
.mark.broke { background: var(--tone); color: var(--card); }
.mark.untried { border: 1px dashed var(--soft); background: none; }
i.mark { display: inline-block; flex: none; width: 20px; margin-right: 7px; line-height: 18px; text-align: center; }
.scroll { max-height: 75vh; margin-bottom: 8px; overflow: auto; scrollbar-width: thin; }
table { border-spacing: 0; font-size: 12px; }
th { position: sticky; padding: 4px 3px; background: var(--card); font-weight: 500; }
thead th { top: 0; color: var(--soft); white-space: nowrap; }
tbody th { left: 0; min-width: 110px; max-width: 260px; padding-right: 12px; text-align: left; overflow-wrap: anywhere; }
tbody :is(th, td) { border-top: 1px solid var(--line); }
td { min-width: 64px; padding: 3px 2px; }
td button.mark { width: 100%; padding: 2px 5px; }
#grid > p { font-size: 13px; }
.moves li { display: flex; align-items: start; padding: 3px 0; }
.moves a { display: block; font: 12px var(--mono); }
`

const sheets = `
.sheet { inset: 12px 12px 12px auto; width: min(520px, 42vw); height: auto; margin: 0; color: inherit; font-size: 13px; box-shadow: 0 8px 40px #0004; }
.sheet h2 { padding-right: 28px; }
.sheet > .bad { margin-top: 8px; white-space: pre-wrap; }
.close { position: absolute; top: 11px; right: 11px; padding: 1px 8px; border-color: transparent; font-size: 16px; }
.history { display: grid; grid-template-columns: minmax(0, 1fr); gap: 4px; margin: 0; padding: 0; list-style: none; }
.history li { padding: 5px 10px; border-radius: 7px; background: var(--sunk); }
.history b { font-weight: 600; }
.history code { color: var(--soft); font-size: 11px; }
.history em { float: right; color: var(--tone); font-size: 12px; font-style: normal; font-weight: 600; }
.history pre { padding: 0; background: none; }
.history .added { --tone: var(--good); }
.history .dropped { --tone: var(--bad); }
.history :is(.added, .dropped) { background: color-mix(in srgb, var(--tone) 11%, transparent); box-shadow: inset 3px 0 var(--tone); }
`

const narrow = `
@media (width < 1000px) {
  body { gap: 12px; padding: 14px 12px; }
  h1 { font-size: 18px; }
  main { grid-template-columns: minmax(0, 1fr); gap: 12px; }
  nav { position: static; max-height: 34vh; }
  nav:not(:has(a ~ a)) { display: none; }
  article { scroll-margin-top: 12px; }
  .sheet { inset: auto 0 0; width: auto; max-height: 70vh; border-radius: 14px 14px 0 0; }
}
@media (width < 700px) {
  .runs { --lane: 30px; }
  .names i { font-size: 9px; }
  .runs li, .heads { grid-template-columns: minmax(0, 1fr); }
  .runs .calm { border: 0; }
  .switch { display: flex; align-items: center; gap: 6px; padding: 9px 12px; border-bottom: 1px solid var(--line); }
  .runs:not(:has(:checked)) .calm, .runs:has(:checked) .own, .runs li > div:empty { display: none; }
}
`

export const style = [baseStyle, findings, lanes, grid, sheets, narrow].join('')
