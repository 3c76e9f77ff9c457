// The look that our pages share: colours for light and dark, type, cards and buttons.

const theme = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f6f3, #111317);
  --card: light-dark(#fff, #191c22);
  --sunk: light-dark(#f3f3f0, #12151a);
  --line: light-dark(#e3e3de, #2a2f38);
  --ink: light-dark(#1c1f24, #e7e9ed);
  --soft: light-dark(#646a73, #99a1ad);
  --accent: light-dark(#2f62d9, #7ea6ff);
  --bad: light-dark(#c22b34, #ff8085);
  --good: light-dark(#12724f, #5ad1a2);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
[data-theme="light"] { color-scheme: light; }
[data-theme="dark"] { color-scheme: dark; }
.model { --hue: light-dark(#4476e8, #6a96f7); }
.retry { --hue: light-dark(#e79b17, #eeb04a); }
.approval { --hue: light-dark(#a260dc, #b985ea); }
.tool { --hue: light-dark(#17a083, #3cc2a2); }
.other, .unaccounted { --hue: light-dark(#c3c6cb, #4a515d); }
.failed { --hue: light-dark(#de4a52, #f26d74); }
`

const frame = `
* { box-sizing: border-box; }
body {
  display: flex; flex-direction: column; gap: 16px; max-width: 1600px; min-height: 100vh; margin: 0 auto;
  padding: 22px 26px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1, h2, h3, p, dl, dd { margin: 0; }
h1, h2, p, dd, li { overflow-wrap: anywhere; }
h1 { font-size: 21px; font-weight: 650; letter-spacing: -0.01em; }
h2 { font-size: 15px; font-weight: 600; }
h3 { margin: 16px 0 6px; color: var(--soft); font-size: 12px; font-weight: 600; }
header { display: flex; justify-content: space-between; align-items: start; gap: 16px; }
header p, small, dt, #count, #help { color: var(--soft); }
pre {
  margin: 0; padding: 9px 11px; border-radius: 7px; background: var(--sunk);
  font: 12px/1.55 var(--mono); white-space: pre-wrap; overflow-wrap: anywhere;
}
button, input {
  padding: 4px 11px; border: 1px solid var(--line); border-radius: 7px; background: var(--card);
  color: inherit; font: inherit; font-size: 13px;
}
button { cursor: pointer; white-space: nowrap; }
button:hover { border-color: var(--soft); }
button[aria-pressed="true"] { border-color: var(--ink); background: var(--ink); color: var(--card); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -1px; }
.card { border: 1px solid var(--line); border-radius: 11px; background: var(--card); }
.padded { padding: 15px 18px; }
.dot { display: inline-block; flex: none; width: 9px; height: 9px; margin-right: 7px; border-radius: 3px; background: var(--hue); }
.inferred { background: repeating-linear-gradient(135deg, var(--hue) 0 3px, color-mix(in srgb, var(--hue) 30%, transparent) 3px 6px) !important; }
.good { color: var(--good); }
.bad { color: var(--bad); font-weight: 500; }
.plain { color: var(--soft); }
`

export const baseStyle = theme + frame
