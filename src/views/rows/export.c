#include "views/rows/export.h"

#include "views/rows/scan.h"

enum {
    BATCH_BYTES = 1 << 16
};

struct row_export {
    FILE *out;
    struct buffer text;
    struct row_printer printer;
};

static bool flush(struct row_export *export)
{
    if (export->text.size)
        fwrite(export->text.data, 1, export->text.size, export->out);
    export->text.size = 0;
    return !ferror(export->out);
}

static bool take_row(void *context, int64_t key, const struct row_cell *cells)
{
    struct row_export *export = context;

    (void)key;
    row_printer_add(&export->printer, cells);
    return export->text.size < BATCH_BYTES || flush(export);
}

static struct error *no_such_table(const struct row_catalog *catalog, const char *name)
{
    const char *nearest = row_catalog_nearest(catalog, name);
    struct error *error = error_new("There is no table `%s`", name);

    return nearest ? error_remedy(error, "Did you mean `%s`?", nearest)
                   : error_remedy(error, "`sillage query --tables` lists them.");
}

struct error *table_choice_check(const struct table_choice *choice,
                                 const struct analysis_request *request)
{
    AUTO(row_catalog_close) struct row_catalog *catalog = NULL;

    TRY(row_catalog_open(request, &catalog));
    return row_catalog_find(catalog, choice->name) ? NULL : no_such_table(catalog, choice->name);
}

struct error *report_as_rows(const struct report_request *request, FILE *out)
{
    const struct table_choice *choice = request->detail;
    AUTO(row_catalog_close) struct row_catalog *catalog = NULL;

    TRY(row_catalog_open(&request->analysis, &catalog));

    const struct row_table *table = row_catalog_find(catalog, choice->name);
    if (!table)
        return no_such_table(catalog, choice->name);

    struct row_export export = {
        out, .printer = {choice->format, isatty(fileno(out)), .out = &export.text}};
    struct row_scan scan = {catalog, table, .take_context = &export, .take = take_row};
    AUTO_FREE struct row_column *columns = allocate(table->columns.count, sizeof *columns);

    for (size_t i = 0; i < table->columns.count; i++) {
        if (!table->columns.items[i].is_hidden) {
            columns[scan.columns.count] = table->columns.items[i];
            *VECTOR_ADD(&scan.columns) = i;
        }
    }
    row_printer_begin(&export.printer, columns, scan.columns.count);

    struct error *error = row_scan_run(&scan);
    row_printer_end(&export.printer);
    flush(&export);
    VECTOR_FOR_EACH(caveat, &scan.caveats)
        error_print(&(struct error){.cause = *caveat}, "Warning");
    row_scan_free(&scan);
    buffer_free(&export.text);
    return error;
}
