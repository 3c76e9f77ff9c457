import type { LanguageModelV4FilePart, LanguageModelV4TextPart } from '@ai-sdk/provider'
import type { Content } from '../../model/items.ts'
import { isUtf8Text } from '../../text/utf8.ts'
import type { Target } from './target.ts'

export type Part = LanguageModelV4TextPart | LanguageModelV4FilePart
type Media = Exclude<Content, { type: 'text' }>

const typesByExtension = new Map([
  ['pdf', 'application/pdf'],
  ['png', 'image/png'],
  ['gif', 'image/gif'],
  ['webp', 'image/webp'],
])

export function textPart(text: string): LanguageModelV4TextPart {
  return { type: 'text', text }
}

function withoutDataUrl(media: Media): Media {
  const [prefix, mediaType] = media.url?.match(/^data:([^;,]*)[^,]*;base64,/i) ?? []
  if (prefix === undefined) return media
  return { ...media, mediaType: media.mediaType ?? mediaType, data: media.url?.slice(prefix.length), url: undefined }
}

function mediaTypeOf({ type, mediaType, data, url }: Media, name: string | undefined): string {
  const given = mediaType?.split(';')[0]?.trim().toLowerCase()
  if (given) return given === 'image/jpg' ? 'image/jpeg' : given
  if (type === 'image' && data !== undefined) return 'image'
  const extension = (name ?? url)?.split(/[?#]/)[0]?.split('.').at(-1)?.toLowerCase() ?? ''
  const isJpeg = type === 'image' || /^jpe?g$/.test(extension)
  return typesByExtension.get(extension) ?? (isJpeg ? 'image/jpeg' : 'application/octet-stream')
}

/** Media that the model cannot take becomes text: otherwise one such file would fail every later request. */
function mediaPart(media: Media, target: Target): Part {
  const { data, url } = media
  const filename = media.type === 'file' ? media.name?.toWellFormed() : undefined
  const mediaType = mediaTypeOf(media, filename)
  const label = `${filename ? `${filename}, ` : ''}${mediaType}`
  if (data !== undefined) {
    if (target.reads(mediaType)) {
      const part: Part = { type: 'file', mediaType, filename, data: { type: 'data', data } }
      if (mediaType !== 'application/pdf' || !target.dialect?.documentUrls) return part
      const document = { type: 'document_url', document_url: `data:${mediaType};base64,${data}`, file: undefined }
      return { ...part, providerOptions: { openaiCompatible: document } }
    }
    const bytes = Buffer.from(data, 'base64')
    if (isUtf8Text(bytes)) return textPart(`[File: ${label}]\n${new TextDecoder().decode(bytes)}`)
  } else if (url !== undefined && URL.canParse(url) && target.reads(mediaType) && target.fetches(mediaType, url)) {
    return { type: 'file', mediaType, filename, data: { type: 'url', url: new URL(url), originalUrl: url } }
  }
  return textPart(`[A file that you cannot read is left out: ${label}${url ? `, at ${url.toWellFormed()}` : ''}]`)
}

export function partsOf(content: string | readonly Content[], target: Target): Part[] {
  if (typeof content === 'string') return [textPart(content)]
  return content.map((piece) =>
    piece.type === 'text' ? textPart(piece.text) : mediaPart(withoutDataUrl(piece), target),
  )
}
