/* irrun upgrade: rewrites IR of any version, or ONNX, as version 11. */
#include "cli/base/files.h"
#include "cli/commands.h"
#include "cli/input/model.h"

static bool perform_upgrade(const arguments *args) {
    irr_network *network = model_read(args, NULL);
    interrupts_hold(); /* or temporary files would stay, or a new .bin beside an old .xml */
    bool written = network && file_may_replace(args->output) &&
                   succeeded(irr_network_write(network, args->output, NULL));
    interrupts_release();
    if (written && !irr_network_ir_version(network))
        note("wrote %s and its .bin: ONNX is now IR version 11", args->output);
    else if (written)
        note("wrote %s and its .bin: IR version %d is now 11", args->output, irr_network_ir_version(network));
    irr_network_free(network);
    return written;
}

const command upgrade_command = {
    "upgrade", "OLD.xml NEW.xml",
    "Rewrites ONNX, or IR of any version, as IR version 11, which today's OpenVINO loads.",
    "  irrun upgrade old.xml new.xml\n"
    "  irrun upgrade model.onnx model.xml\n"
    "  irrun upgrade old.xml new.xml -w weights.bin -b 4\n",
    perform_upgrade};
