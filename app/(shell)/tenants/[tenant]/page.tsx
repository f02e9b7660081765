export { TenantPage as default } from "#components/tenants/tenant-page.tsx";
