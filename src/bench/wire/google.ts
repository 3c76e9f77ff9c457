// Google's paths, which end in MODEL:ACTION. Vertex serves Claude on them too.

import type { RequestHead } from './definition.ts'

export function googleAction({ method, path }: RequestHead): { model?: string; action?: string } {
  const [, model, action] = (method === 'POST' && path.match(/\/([^/:]+)(?::|%3A)(\w+)$/i)) || []
  return { model, action }
}

export function googlePathWith(model: string, path: string): string {
  const name = encodeURIComponent(model.replace(/^models\//, ''))
  return path.replace(/[^/:]+(?=(:|%3A)\w+\/?$)/i, () => name)
}
