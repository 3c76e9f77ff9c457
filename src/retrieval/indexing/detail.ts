import { masker } from '../../secrets/masker.ts'
import { excerpt } from '../../text/words.ts'

/** What a client or a server said, fit for an error. A message about credentials may quote them, in any form. */
export function detailOf(message: string): string {
  if (/api.?key|bearer|authori[sz]|header\b|credential|secret|password|\bsk-/i.test(message)) {
    return 'a message about the credentials, which is left out'
  }
  return excerpt(
    masker()
      .text(message.slice(0, 2000))
      .replace(/(?<=:\/\/)[^\s/@]+@|\?\S+/g, ''),
    400,
  ).replace(/\.$/, '')
}
