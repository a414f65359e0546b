#include "parser/ir/annotations.h"

#include <string.h>

/* Recurses on the nesting of the XML, which is limited. The copy of NULL is NULL. */
static irr_status copy_section(irr_region *region, const irr_xml *xml, const irr_metadata **result) {
    if (!xml)
        return IRR_OK;
    irr_metadata *copy = IRR_NEW(region, irr_metadata, 1);
    irr_attribute *attributes = IRR_NEW(region, irr_attribute, xml->attribute_count);
    IRR_ALLOCATED(copy && attributes);
    *copy = (irr_metadata){.attributes = attributes, .attribute_count = xml->attribute_count};
    IRR_ALLOCATED(copy->name = irr_region_text(region, xml->name));
    if (xml->text)
        IRR_ALLOCATED(copy->text = irr_region_text(region, xml->text));
    for (int i = 0; i < xml->attribute_count; i++) {
        IRR_ALLOCATED(attributes[i].key = irr_region_text(region, xml->attributes[i].key));
        IRR_ALLOCATED(attributes[i].text = irr_region_text(region, xml->attributes[i].text));
    }
    const irr_metadata **tail = &copy->first;
    for (const irr_xml *child = xml->first; child; child = child->next) {
        IRR_TRY(copy_section(region, child, tail));
        tail = &((irr_metadata *)*tail)->next;
    }
    *result = copy;
    return IRR_OK;
}

irr_status irr_keep_network_metadata(irr_network *network, const irr_xml *root) {
    const char *name = irr_xml_text(root, "name");
    if (name)
        IRR_ALLOCATED(network->name = irr_region_text(&network->region, name));
    const irr_metadata **tail = &network->metadata;
    for (const irr_xml *child = root->first; child; child = child->next) {
        if (!irr_xml_is_metadata(child->name))
            continue;
        IRR_TRY(copy_section(&network->region, child, tail));
        tail = &((irr_metadata *)*tail)->next;
    }
    return IRR_OK;
}

irr_status irr_annotate(irr_node *node) {
    if (!node->annotations)
        IRR_ALLOCATED(node->annotations = IRR_NEW(node->graph->region, irr_annotations, 1));
    return IRR_OK;
}

irr_status irr_keep_layer_metadata(irr_node *node, const irr_file_layer *layer) {
    irr_region *region = node->graph->region;
    const irr_xml *section = irr_xml_child(layer->xml, "rt_info");
    if (section) {
        IRR_TRY(irr_annotate(node));
        IRR_TRY(copy_section(region, section, &node->annotations->layer));
    }
    for (int i = 0; i < irr_min(layer->input_count, node->input_count); i++) {
        section = irr_xml_child(layer->inputs[i].xml, "rt_info");
        if (!section)
            continue;
        IRR_TRY(irr_annotate(node));
        if (!node->annotations->inputs)
            IRR_ALLOCATED(node->annotations->inputs =
                              IRR_NEW(region, const irr_metadata *, node->input_count));
        IRR_TRY(copy_section(region, section, &node->annotations->inputs[i]));
    }
    return IRR_OK;
}

irr_status irr_keep_port_metadata(irr_value *value, const irr_file_port *port) {
    irr_region *region = value->producer->graph->region;
    IRR_TRY(copy_section(region, irr_xml_child(port->xml, "rt_info"), &value->metadata));
    return irr_append_names(region, irr_xml_text(port->xml, "names"), &value->names, &value->name_count);
}

static irr_status append_name(irr_region *region, const char *name, const char ***names, int *count) {
    const char **grown = irr_region_grow(region, *names, *count, sizeof *grown);
    IRR_ALLOCATED(grown);
    grown[(*count)++] = name;
    *names = grown;
    return IRR_OK;
}

irr_status irr_append_alias(irr_region *region, const char *alias, const char ***names, int *count) {
    bool needed = *count > 0;
    for (int i = 0; i < *count; i++)
        needed &= strcmp((*names)[i], alias) != 0;
    return needed ? append_name(region, alias, names, count) : IRR_OK;
}

irr_status irr_append_names(irr_region *region, const char *list, const char ***names, int *count) {
    if (!list)
        return IRR_OK;
    char *name = irr_region_text(region, list);
    IRR_ALLOCATED(name);
    while (*list) {
        char *end = name;
        for (; *list && *list != ','; list++) {
            list += list[0] == '\\' && list[1] == ',';
            *end++ = *list;
        }
        list += *list == ',';
        *end = '\0';
        if (*name)
            IRR_TRY(append_name(region, name, names, count));
        name = end + 1;
    }
    return IRR_OK;
}
