import { createHash } from 'node:crypto'
import * as v from 'valibot'
import type { EmbeddingRequest } from '../script/request.ts'
import type { Violation } from '../script/rule-names.ts'
import { bracketed } from './shapes.ts'

export interface Embedded {
  asked: Pick<EmbeddingRequest, 'model' | 'inputs' | 'dimensions'>
  body: Record<string, unknown>
}

/** Han and kana have no spaces, so each character counts as a word. */
const words =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}]){1,100}/gu

/** Each word adds to sixteen places that its hash picks, so texts are near as far as they share words. */
export function vectorOf(text: string, size: number): Float32Array {
  const sums = new Float32Array(size)
  for (const word of new Set(text.normalize('NFKC').toLowerCase().match(words) ?? [text])) {
    const hash = createHash('sha512').update(word).digest()
    for (let at = 0; at < hash.length; at += 4) {
      const bits = hash.readUInt32LE(at)
      const place = (bits >>> 1) % size
      sums[place] = (sums[place] as number) + (bits & 1 ? 1 : -1)
    }
  }
  // In very few dimensions, the signs can cancel out.
  if (sums.every((sum) => sum === 0)) sums[0] = 1
  const length = Math.hypot(...sums)
  return sums.map((sum) => sum / length)
}

export function usualSize(model: string, otherwise: number): number {
  return /3-large|gemini-embedding/.test(model) ? 3072 : otherwise
}

export const vectorSize: v.GenericSchema<number | null | undefined> = v.nullish(
  v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(4096)),
)

/** Answers a request for embeddings if it has this shape, and names the first flaw if not. */
export function embedded<Shape extends v.GenericSchema>(
  shape: Shape,
  json: unknown,
  accept: (request: v.InferOutput<Shape>) => Embedded,
): Embedded | Violation {
  const read = v.safeParse(shape, json, { abortEarly: true })
  if (read.success) return accept(read.output)
  const [issue] = read.issues
  const param = bracketed(issue.path?.map(({ key }) => key as string | number) ?? [])
  return { rule: 'request-shape', param, message: `Invalid '${param}'. ${issue.message.slice(0, 200)}.` }
}
