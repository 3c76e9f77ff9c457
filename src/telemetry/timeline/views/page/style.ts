import { baseStyle } from '../../../../text/page/style.ts'
import { rowHeight } from './waterfall.ts'

const summary = `
.stack { display: flex; gap: 2px; height: 14px; margin: 11px 0 13px; border-radius: 5px; overflow: hidden; }
.stack i { min-width: 2px; background: var(--hue); }
.shares { display: grid; grid-template-columns: repeat(auto-fit, minmax(125px, 1fr)); gap: 10px; }
.shares dt, .shares small { font-size: 13px; font-weight: 400; }
.shares dd { padding-left: 16px; font-size: 16px; font-weight: 600; }
.shares .none { opacity: 0.6; }
.shares em { display: block; color: var(--soft); font-size: 12px; font-weight: 400; }
.gaps { padding: 9px 18px; border-left: 3px solid var(--hue); }
.gaps.checks { --hue: var(--bad); }
.gaps.checks li { white-space: pre-wrap; }
.gaps summary { font-weight: 600; cursor: pointer; }
.gaps ul { max-height: 160px; margin: 6px 0 2px; padding-left: 18px; overflow: auto; }
.stories { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)); gap: 16px; }
.story { display: flex; flex-direction: column; max-width: 860px; }
.story code { display: block; margin-bottom: 4px; font: 600 13px var(--mono); }
.story ol { flex: 1; margin: 12px 0; padding: 0; list-style: none; counter-reset: step; }
.story li { position: relative; margin-left: 10px; padding: 0 0 9px 22px; border-left: 1px solid var(--line); }
.story li::before {
  content: counter(step); counter-increment: step; position: absolute; left: -11px; width: 21px; border-radius: 11px;
  background: var(--line); color: var(--soft); font: 600 11px/21px Inter, system-ui, sans-serif; text-align: center;
}
.story li:last-child { padding-bottom: 0; border-color: transparent; font-weight: 600; }
.story li:last-child::before { background: var(--bad); color: var(--card); }
.story pre { user-select: all; }
`

const waterfall = `
main { display: grid; flex: 1 0 440px; grid-template: minmax(0, 1fr) / minmax(0, 1fr) clamp(290px, 25%, 400px); gap: 16px; contain: size; }
.waterfall { display: flex; flex-direction: column; overflow: hidden; container-type: inline-size; }
.tools { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; padding: 11px 14px; }
#search { flex: 1 1 150px; max-width: 280px; margin-right: 4px; background: var(--sunk); }
#count { margin: 0 4px 0 auto; font-size: 13px; }
#list, .ruler { overflow: hidden auto; scrollbar-gutter: stable; scrollbar-width: thin; }
#list { flex: 1; outline: none; }
#list:focus-visible:not([aria-activedescendant]) { box-shadow: inset 0 0 0 2px var(--accent); }
#list.empty::after { content: "No row matches. Press Esc to clear the filter."; display: block; padding: 36px; color: var(--soft); text-align: center; }
#rows { position: relative; }
.ruler { flex: none; border-block: 1px solid var(--line); color: var(--soft); }
.row, .head {
  display: grid; grid-template-columns: clamp(130px, 23%, 300px) minmax(0, 1fr) 68px clamp(84px, 10%, 130px) 162px; align-items: center;
  gap: 10px; height: ${rowHeight}px; padding: 0 8px 0 14px; font-size: 13px; white-space: nowrap;
}
.head { font-size: 11px; }
.head .order { font-size: 10px; }
.row { position: absolute; inset-inline: 0; cursor: pointer; }
.row:hover { background: var(--sunk); }
.row[aria-selected="true"] { background: color-mix(in srgb, var(--accent) 13%, transparent); box-shadow: inset 3px 0 var(--accent); }
.label, .status { overflow: hidden; text-overflow: ellipsis; }
.label b { margin-right: 7px; font-weight: 500; unicode-bidi: isolate; }
.call small { font: 11px var(--mono); }
.track { position: relative; height: 100%; }
.track > * { position: absolute; }
.tick { top: 7px; padding-left: 4px; }
.rule { inset-block: 0; border-left: 1px solid color-mix(in srgb, var(--line) 65%, transparent); }
.bar, .silent { top: 8px; height: 12px; border-radius: 3px; }
.bar { min-width: 3px; background: var(--hue); }
.bar.other { top: 12px; height: 4px; }
.bar.open::after { content: "?"; position: absolute; top: -3px; left: calc(100% + 3px); color: var(--soft); font: 600 12px/18px var(--mono); }
.silent { border-radius: 3px 0 0 3px; background: color-mix(in srgb, var(--card) 50%, transparent); }
.point { top: 11px; width: 6px; height: 6px; background: var(--soft); rotate: 45deg; }
.took { text-align: right; }
.order { display: grid; grid-template-columns: repeat(3, 1fr); color: var(--soft); text-align: center; }
.order.differ { color: var(--ink); font-weight: 650; }
@container (width < 760px) {
  .row, .head { grid-template-columns: 36% minmax(0, 1fr) 66px 76px; }
  .order { display: none; }
}
@container (width < 480px) {
  .row, .head { grid-template-columns: 38% minmax(0, 1fr) 62px; gap: 6px; }
  .row .status, .head .status { display: none; }
  .row:has(.bad) b { color: var(--bad); }
}
`

const detail = `
#detail { position: relative; overflow: auto; font-size: 13px; }
#detail:not(.chosen) :is(#chosen, #close), .chosen #help { display: none; }
#close { position: absolute; top: 11px; right: 11px; padding: 1px 8px; border-color: transparent; font-size: 16px; }
#chosen h2 { padding-right: 28px; }
.verdict { display: flex; gap: 10px; padding-left: 16px; }
.verdict :empty, #detail dl:empty { display: none; }
#detail dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 4px 12px;
  margin-top: 12px; padding-top: 12px; border-top: 1px solid var(--line); }
.moments dt { text-align: right; }
#help .track { display: block; width: 44px; height: 20px; margin-top: -4px; }
#help .bar { width: 34px; }
kbd { padding: 0 5px; border: 1px solid var(--line); border-radius: 4px; background: var(--sunk); color: var(--ink); font: 12px var(--mono); }
@media (width < 900px) {
  body { gap: 12px; padding: 14px 12px; }
  main { flex-basis: 80vh; grid-template-columns: minmax(0, 1fr); }
  #detail { position: fixed; inset: auto 0 0; max-height: 50vh; border-radius: 14px 14px 0 0; box-shadow: 0 -8px 30px #0003; }
  #detail:not(.chosen) { display: none; }
  body:has(.chosen) { padding-bottom: 50vh; }
}
`

export const style = [baseStyle, summary, waterfall, detail].join('')
