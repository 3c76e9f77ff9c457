export function sseFrame(data: string, type?: string): string {
  return type === undefined ? `data: ${data}\n\n` : `event: ${type}\ndata: ${data}\n\n`
}

export const sseComment = ': keep-alive\n\n'

/** `data` is parsed, except for `[DONE]`. */
export interface SseEvent<Data> {
  type?: string
  data: Data | '[DONE]'
}

/** Splits a stream that the mock itself wrote. Each frame keeps its blank line. */
export function framesIn(text: string): string[] {
  return text.split(/(?<=\n\r?\n)/).filter(Boolean)
}

export function eventOf<Data>(frame: string): SseEvent<Data> {
  const [, type, data = ''] = /^(?:event: ([^\n]*)\n)?data: (.*)$/s.exec(frame.trimEnd()) ?? []
  return { type, data: data === '[DONE]' ? data : JSON.parse(data) }
}

export function frameOf({ type, data }: SseEvent<unknown>): string {
  return sseFrame(data === '[DONE]' ? data : JSON.stringify(data), type)
}

/** The data of each event but `[DONE]`. */
export function dataIn<Data>(events: readonly SseEvent<Data>[]): Data[] {
  return events.flatMap(({ data }) => (data === '[DONE]' ? [] : [data]))
}
