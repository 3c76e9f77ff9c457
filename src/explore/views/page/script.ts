import { controlTheme, type PageHelpers, pageHelpersOf } from '../../../text/page/dom.ts'

/** The page works without this. It marks the open finding, moves on with j and k, and copies a replay. */
function controlFindings({ window, find }: PageHelpers): void {
  const links = [...window.document.querySelectorAll('nav a')]
  const current = (): number =>
    Math.max(
      0,
      links.findIndex(({ dataset }) => `#${dataset.for}` === window.location.hash),
    )
  const mark = (): void => {
    for (const [at, link] of links.entries()) link.setAttribute('aria-current', String(at === current()))
    for (const sheet of window.document.querySelectorAll(':popover-open > .close')) sheet.click()
  }
  mark()
  window.addEventListener('hashchange', mark)
  window.addEventListener('keydown', ({ key, ctrlKey, metaKey, altKey }) => {
    if (ctrlKey || metaKey || altKey || (key !== 'j' && key !== 'k')) return
    const link = links[current() + (key === 'j' ? 1 : -1)]
    link?.scrollIntoView({ block: 'nearest' })
    link?.click()
  })
  for (const button of window.document.querySelectorAll('[data-copies]')) {
    button.addEventListener('click', async () => {
      const copying = window.navigator.clipboard?.writeText(find(button.dataset.copies ?? '').textContent)
      button.textContent = (await copying?.then(() => 'Copied').catch(() => {})) ?? 'Select it to copy'
    })
  }
}

/** The text of these functions, so each may use only its parameters and the language's globals. */
export const script = `
const helpers = (${pageHelpersOf})(window, String);
(${controlTheme})(helpers);
(${controlFindings})(helpers);
`
