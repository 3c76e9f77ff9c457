import { controlTheme, pageHelpersOf } from '../../../../text/page/dom.ts'
import { duration } from '../../../../text/words.ts'
import { controlRows } from './controls.ts'
import { drawDetail } from './detail.ts'
import { drawWaterfall, rowHeight } from './waterfall.ts'

/**
 * The page's script is the text of these functions, so it is checked and built as all other source is.
 * Each may therefore use only its parameters and the language's globals.
 */
export const script = `
const helpers = (${pageHelpersOf})(window, ${duration});
(${controlTheme})(helpers);
if (helpers.find('list')) {
  (${controlRows})(helpers, { rowHeight: ${rowHeight}, drawWaterfall: ${drawWaterfall}, drawDetail: ${drawDetail} });
}
`
