import { duration } from '../../../../text/duration.ts'
import { controlTheme, kitOf } from '../../../../text/page/dom.ts'
import { controlRows } from './controls.ts'
import { drawDetail } from './detail.ts'
import { drawWaterfall, rowHeight } from './waterfall.ts'

/**
 * The page's script is the text of these functions, so it is checked and built as all other source is.
 * Each may therefore use only its parameters and the language's globals.
 */
export const script = `
const kit = (${kitOf})(window, ${duration});
(${controlTheme})(kit);
if (kit.find('list')) {
  (${controlRows})(kit, { rowHeight: ${rowHeight}, drawWaterfall: ${drawWaterfall}, drawDetail: ${drawDetail} });
}
`
