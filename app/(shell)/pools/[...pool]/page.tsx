export { PoolPage as default } from "#components/pools/pool-page.tsx";
