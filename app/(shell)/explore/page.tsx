export { ExplorePage as default } from "#components/explore/explore-page.tsx";
