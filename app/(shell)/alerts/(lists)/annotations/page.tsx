export { AnnotationsList as default } from "#components/annotations/annotations-list.tsx";
