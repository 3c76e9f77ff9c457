import { storyLines } from '../views/terminal.ts'
import { passes, type Score } from './scorecard.ts'

const headings = { law: 'Laws', policy: 'Policies (design choices, which fail nothing)' }
const marks = { kept: '✓', broken: '✗', differs: '≠', 'not offered': '-', inconclusive: '?' }

/** A policy is never called broken. */
export function wordFor({ kind, verdict }: Pick<Score, 'kind' | 'verdict'>): keyof typeof marks {
  if (verdict === 'not_offered') return 'not offered'
  return verdict === 'broken' && kind === 'policy' ? 'differs' : verdict
}

function detailOf(score: Score): string[] {
  const head = `${marks[wordFor(score)]} ${score.name}: `
  if (score.verdict === 'broken') return [[head + score.message, '', ...storyLines(score)].join('\n')]
  if (score.verdict !== 'inconclusive') return []
  return [
    [head + score.cause, `  ${score.cure}`, ...(score.story.length > 0 ? ['', ...storyLines(score)] : [])].join('\n'),
  ]
}

function tallyOf(scores: readonly Score[]): string {
  const counts = Map.groupBy(scores, wordFor)
  const words = (Object.keys(marks) as (keyof typeof marks)[]).filter((word) => counts.has(word))
  return words.map((word) => `${counts.get(word)?.length} ${word === 'differs' ? 'different' : word}`).join(', ')
}

/** The stories come first, so that the scorecard is what stays on the screen. */
export function describeScores(scores: readonly Score[]): string {
  const width = Math.max(...scores.map(({ name }) => name.length))
  const row = (score: Score): string => {
    const word = wordFor(score)
    const remark = score.verdict === 'not_offered' ? score.reason : score.promise
    return `  ${marks[word]} ${word.padEnd('inconclusive'.length)}  ${score.name.padEnd(width)}  ${remark}`
  }
  const kinds = [...Map.groupBy(scores, ({ kind }) => kind)]
  const tallies = kinds.map(([kind, group]) => `${kind === 'law' ? 'Laws' : 'Policies'}: ${tallyOf(group)}.`)
  return [
    ...scores.flatMap(detailOf),
    ...kinds.map(([kind, group]) => [headings[kind], ...group.map(row)].join('\n')),
    [passes(scores) ? 'Passed.' : 'Failed.', ...tallies].join(' '),
  ].join('\n\n')
}
