import type { Domain } from './typed-data.js';

function token(chainId: number, contract: string, name: string, version = '2'): Domain {
  return { name, version, chainId: BigInt(chainId), contract };
}

/**
 * A version 1 payment names its network and no token. These are the networks' default tokens; the
 * signature shows whether that is the one that was meant.
 */
export const V1_TOKENS: ReadonlyMap<string, Domain> = new Map([
  ['avalanche', token(43114, '0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e', 'USD Coin')],
  ['avalanche-fuji', token(43113, '0x5425890298aed601595a70ab815c96711a31bc65', 'USD Coin')],
  ['base', token(8453, '0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', 'USD Coin')],
  ['base-sepolia', token(84532, '0x036cbd53842c5426634e7929541ec2318f3dcf7e', 'USDC')],
  ['celo', token(42220, '0xceba9300f2b948710d2653dd7b07f33a8b32118c', 'USDC')],
  ['ethereum', token(1, '0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 'USD Coin')],
  ['flare', token(14, '0xe7cd86e13ac4309349f30b3435a9d337750fc82d', 'USD₮0', '1')],
  ['hemi', token(43111, '0xad11a8beb98bbf61dbb1aa0f6d6f2ecd87b35afa', 'Bridged USDC (Stargate)')],
  ['monad', token(143, '0x754704bc059f8c67012fed69bc8a327a5aafb603', 'USDC')],
  ['monad-testnet', token(10143, '0x534b2f3a21130d7a60830c2df862319e593943a3', 'USDC')],
  ['polygon', token(137, '0x3c499c542cef5e3811e1192ce70d8cc03d5c3359', 'USD Coin')],
  ['polygon-amoy', token(80002, '0x41e94eb019c0762f9bfcf9fb1e58725bfb0e7582', 'USDC')],
  ['sei', token(1329, '0xe15fc38f6d8c56af07bbcbe3baf5708a2bf42392', 'USDC')],
  ['sei-testnet', token(1328, '0x4fcf1784b31630811181f670aea7a7bef803eaed', 'USDC')],
  ['sepolia', token(11155111, '0x1c7d4b196cb0c7b01d743fbc6116a902379c7238', 'USDC')],
  ['stable', token(988, '0x779ded0c9e1022225f8e0630b35a9b54be713736', 'USDT0', '1')],
  ['stable-testnet', token(2201, '0x78cf24370174180738c5b8e352b6d14c83a6c9a9', 'USDT0', '1')],
]);
