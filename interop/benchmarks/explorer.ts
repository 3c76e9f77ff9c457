// A complete search of our runtime. It needs "npm run build" first.
import { explore } from '../../dist/explore/index.js'
import { runtimeSearch, scripts } from '../../test/explore/runtime-searches.ts'
import { median, type Row } from './row.ts'

export async function measureExplorer(): Promise<Row[]> {
  const rates: number[] = []
  for (let round = 0; round < 3; round++) {
    const startedAt = performance.now()
    const { runs } = await explore({ ...runtimeSearch(scripts['parallel calls']), disruptions: 2, maxRuns: Infinity })
    rates.push((runs * 1000) / (performance.now() - startedAt))
  }
  const figures = { ours: median(rates), beside: 'the goal', theirs: 1000 }
  return [{ work: 'explorer on our runtime', unit: 'runs a second', ...figures, target: { atLeast: 1 } }]
}
