import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

// A folder may import from its own layer and from those before it.
const pure = ['base', 'mcp', 'drift', 'mandate'];
const layers = [
  pure,
  ['files', 'config'],
  ['pins', 'ledger', 'evidence', 'store', 'client'],
  ['filter'],
  ['extproc', 'api', 'registry', 'envoy'],
  ['demo', 'cli'],
];

const inputOutput = {
  regex: '^node:(fs|net|http|https|http2|child_process|worker_threads)(/|$)',
  message: 'Pure code does no input or output.',
};

const importDirection = layers.slice(0, -1).map((folders, index) => {
  const upward = {
    regex: `^(\\.\\./)+(${layers
      .slice(index + 1)
      .flat()
      .join('|')})/`,
    message: 'Imports point from cli to adapters, filter, services and pure code, never back.',
  };
  return {
    files: folders.map((folder) => `src/${folder}/**`),
    rules: {
      'no-restricted-imports': ['error', { patterns: folders === pure ? [upward, inputOutput] : [upward] }],
    },
  };
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // `return answer()` is how a handler that returns nothing leaves early.
      '@typescript-eslint/no-confusing-void-expression': 'off',
    },
  },
  importDirection,
  {
    files: ['test/**/*.ts', 'bench/**/*.ts'],
    extends: [typescript.configs.recommended],
    languageOptions: { globals: globals.jest },
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            'ExpressionStatement > CallExpression[callee.object.name="fc"][callee.property.name="assert"]',
          message: 'Await it, or the test ends before it can fail.',
        },
      ],
    },
  },
  { files: ['console/**'], languageOptions: { globals: globals.browser } },
);
