// Starts Swagger UI, in the reader's colour scheme.

const root = document.querySelector("[data-api-docs]");
const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);

dark.addEventListener("change", followScheme);
followScheme();
// Without validatorUrl: null, it would ask swagger.io to check the schema.
window.SwaggerUIBundle({ domNode: root, url: root.dataset.apiDocs, validatorUrl: null, defaultModelsExpandDepth: -1 });
