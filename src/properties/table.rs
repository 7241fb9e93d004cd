//! One row for each property.

use super::Kind::{self, *};
use super::Unit::*;
use super::Width::*;
use super::{Gauge, Property};

/// Lists the rows, and makes a constant of each one that has a `[NAME]`.
macro_rules! table {
    ($table:ident: $($([$constant:ident])? => $row:expr;)*) => {
        pub const $table: &[Property] = &[$($row),*];
        $(table!(@constant $($constant)? => $row);)*
    };
    (@constant $constant:ident => $row:expr) => { pub const $constant: Property = $row; };
    (@constant => $row:expr) => {};
}

table! { PLATFORM:
    [PLATFORM_NAME] => row(0x0902, "CL_PLATFORM_NAME", Text);
    [PLATFORM_VENDOR] => row(0x0903, "CL_PLATFORM_VENDOR", Text);
    [PLATFORM_VERSION] => row(0x0901, "CL_PLATFORM_VERSION", Text);
    [PLATFORM_PROFILE] => row(0x0900, "CL_PLATFORM_PROFILE", Text);
    [PLATFORM_EXTENSIONS] => row(0x0904, "CL_PLATFORM_EXTENSIONS", Words);
}

// A row that needs an extension stands below EXTENSIONS: rows are asked in order.
table! { DEVICE:
    [NAME] => row(0x102B, "CL_DEVICE_NAME", Text);
    [VENDOR] => row(0x102C, "CL_DEVICE_VENDOR", Text);
    => row(0x1001, "CL_DEVICE_VENDOR_ID", Number(U32, Id))
        .capability("opencl_device_vendor_id", "The vendor's PCI or Khronos id.");
    [VERSION] => row(0x102F, "CL_DEVICE_VERSION", Text);
    [DRIVER_VERSION] => row(0x102D, "CL_DRIVER_VERSION", Text);
    [OPENCL_C_VERSION] => row(0x103D, "CL_DEVICE_OPENCL_C_VERSION", Text);
    [PROFILE] => row(0x102E, "CL_DEVICE_PROFILE", Text);
    [TYPE] => row(0x1000, "CL_DEVICE_TYPE", Flags(TYPES));
    [AVAILABLE] => row(0x1027, "CL_DEVICE_AVAILABLE", Bool);
    [COMPILER_AVAILABLE] => row(0x1028, "CL_DEVICE_COMPILER_AVAILABLE", Bool)
        .gauge("opencl_device_compiler_available", "1 when the driver can compile kernels for the device.");
    => row(0x103E, "CL_DEVICE_LINKER_AVAILABLE", Bool)
        .capability("opencl_device_linker_available", "1 when the driver can link programs for the device.");
    [COMPUTE_UNITS] => row(0x1002, "CL_DEVICE_MAX_COMPUTE_UNITS", Number(U32, Count))
        .gauge("opencl_device_compute_units", "Parallel compute units.");
    [MAX_CLOCK] => row(0x100C, "CL_DEVICE_MAX_CLOCK_FREQUENCY", Number(U32, Megahertz))
        .gauge("opencl_device_max_clock_hertz", "The highest clock that the driver reports.");
    [GLOBAL_MEM_SIZE] => row(0x101F, "CL_DEVICE_GLOBAL_MEM_SIZE", Number(U64, Bytes))
        .gauge("opencl_device_global_memory_bytes", "Global memory.");
    [LOCAL_MEM_SIZE] => row(0x1023, "CL_DEVICE_LOCAL_MEM_SIZE", Number(U64, Bytes))
        .gauge("opencl_device_local_memory_bytes", "Local memory of one work group.");
    [MAX_ALLOCATION] => row(0x1010, "CL_DEVICE_MAX_MEM_ALLOC_SIZE", Number(U64, Bytes))
        .gauge("opencl_device_max_allocation_bytes", "The largest buffer that can be allocated.");
    [CACHE_SIZE] => row(0x101E, "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", Number(U64, Bytes))
        .gauge("opencl_device_global_memory_cache_bytes", "The cache in front of global memory, as the driver reports it.");
    => row(0x1020, "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", Number(U64, Bytes))
        .gauge("opencl_device_constant_buffer_bytes", "The largest constant buffer.");
    [MAX_WORK_GROUP_SIZE] => row(0x1004, "CL_DEVICE_MAX_WORK_GROUP_SIZE", Number(Size, Count))
        .gauge("opencl_device_max_work_group_size", "The most work items in one work group.");
    => row(0x1024, "CL_DEVICE_ERROR_CORRECTION_SUPPORT", Bool)
        .gauge("opencl_device_error_correction", "1 when the device's memory corrects errors.");
    => row(0x101C, "CL_DEVICE_GLOBAL_MEM_CACHE_TYPE", Choice(CACHE_TYPES))
        .capability("opencl_device_global_memory_cache_info", "1, with the kind of cache in front of global memory.");
    => row(0x101D, "CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE", Number(U32, Bytes))
        .capability("opencl_device_global_memory_cache_line_bytes", "One line of the global memory cache.");
    => row(0x1022, "CL_DEVICE_LOCAL_MEM_TYPE", Choice(LOCAL_TYPES))
        .capability("opencl_device_local_memory_info", "1, with whether local memory is dedicated or part of global memory.");
    [HOST_UNIFIED_MEMORY] => row(0x1035, "CL_DEVICE_HOST_UNIFIED_MEMORY", Bool)
        .capability("opencl_device_host_unified_memory", "1 when the device shares the host's memory.");
    => row(0x100D, "CL_DEVICE_ADDRESS_BITS", Number(U32, Bits))
        .capability("opencl_device_address_size_bytes", "The size of a pointer on the device.");
    [ENDIAN_LITTLE] => row(0x1026, "CL_DEVICE_ENDIAN_LITTLE", Bool)
        .capability("opencl_device_little_endian", "1 when the device is little-endian.");
    => row(0x1019, "CL_DEVICE_MEM_BASE_ADDR_ALIGN", Number(U32, Bits))
        .capability("opencl_device_base_address_alignment_bytes", "The alignment of a buffer's start.");
    => row(0x101A, "CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE", Number(U32, Bytes))
        .capability("opencl_device_data_alignment_bytes", "The smallest alignment that suits every data type.");
    => row(0x1021, "CL_DEVICE_MAX_CONSTANT_ARGS", Number(U32, Count))
        .capability("opencl_device_max_constant_arguments", "The most constant arguments of one kernel.");
    => row(0x1017, "CL_DEVICE_MAX_PARAMETER_SIZE", Number(Size, Bytes))
        .capability("opencl_device_max_parameter_bytes", "The most bytes in one kernel's arguments.");
    => row(0x1003, "CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS", Number(U32, Count))
        .capability("opencl_device_max_work_item_dimensions", "The most dimensions of a launch.");
    [MAX_WORK_ITEM_SIZES] => row(0x1005, "CL_DEVICE_MAX_WORK_ITEM_SIZES", Sizes)
        .capability("opencl_device_max_work_item_size", "The most work items of a work group along one dimension.");
    => preferred_width(0x1006, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR", "char");
    => preferred_width(0x1007, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT", "short");
    => preferred_width(0x1008, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT", "int");
    => preferred_width(0x1009, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG", "long");
    => preferred_width(0x1034, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF", "half");
    => preferred_width(0x100A, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT", "float");
    => preferred_width(0x100B, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE", "double");
    => native_width(0x1036, "CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR", "char");
    => native_width(0x1037, "CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT", "short");
    => native_width(0x1038, "CL_DEVICE_NATIVE_VECTOR_WIDTH_INT", "int");
    => native_width(0x1039, "CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG", "long");
    => native_width(0x103C, "CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF", "half");
    => native_width(0x103A, "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT", "float");
    => native_width(0x103B, "CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE", "double");
    => floating_point(0x101B, "CL_DEVICE_SINGLE_FP_CONFIG", "single");
    [IMAGE_SUPPORT] => row(0x1016, "CL_DEVICE_IMAGE_SUPPORT", Bool)
        .capability("opencl_device_image_support", "1 when kernels can use images.");
    => row(0x100E, "CL_DEVICE_MAX_READ_IMAGE_ARGS", Number(U32, Count))
        .capability("opencl_device_max_read_images", "The most images that one kernel can read.");
    => row(0x100F, "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", Number(U32, Count))
        .capability("opencl_device_max_write_images", "The most images that one kernel can write.");
    => row(0x1018, "CL_DEVICE_MAX_SAMPLERS", Number(U32, Count))
        .capability("opencl_device_max_samplers", "The most samplers of one kernel.");
    => image_limit(0x1011, "CL_DEVICE_IMAGE2D_MAX_WIDTH", "2d_width");
    => image_limit(0x1012, "CL_DEVICE_IMAGE2D_MAX_HEIGHT", "2d_height");
    => image_limit(0x1013, "CL_DEVICE_IMAGE3D_MAX_WIDTH", "3d_width");
    => image_limit(0x1014, "CL_DEVICE_IMAGE3D_MAX_HEIGHT", "3d_height");
    => image_limit(0x1015, "CL_DEVICE_IMAGE3D_MAX_DEPTH", "3d_depth");
    => row(0x1025, "CL_DEVICE_PROFILING_TIMER_RESOLUTION", Number(Size, Nanoseconds))
        .capability("opencl_device_timer_resolution_seconds", "One tick of the device's profiling timer.");
    => row(0x1029, "CL_DEVICE_EXECUTION_CAPABILITIES", Flags(EXECUTION))
        .capability("opencl_device_execution_capability", "1 for each kind of kernel that the device runs, else 0.");
    => row(0x102A, "CL_DEVICE_QUEUE_PROPERTIES", Flags(QUEUE))
        .capability("opencl_device_queue_capability", "1 for each property that a command queue may have, else 0.");
    [EXTENSIONS] => row(0x1030, "CL_DEVICE_EXTENSIONS", Words)
        .capability("opencl_device_extension_info", "1 for each extension that the device lists.");
    [UUID] => row(0x106A, "CL_DEVICE_UUID_KHR", Uuid).needs("cl_khr_device_uuid");
    [PCI_BUS_INFO] => row(0x410F, "CL_DEVICE_PCI_BUS_INFO_KHR", PciBusInfo).needs("cl_khr_pci_bus_info");
    [PCI_BUS_NV] => row(0x4008, "CL_DEVICE_PCI_BUS_ID_NV", Number(U32, Id)).needs(NVIDIA);
    [PCI_SLOT_NV] => row(0x4009, "CL_DEVICE_PCI_SLOT_ID_NV", Number(U32, Id)).needs(NVIDIA);
    [PCI_DOMAIN_NV] => row(0x400A, "CL_DEVICE_PCI_DOMAIN_ID_NV", Number(U32, Id)).needs(NVIDIA);
    [TOPOLOGY_AMD] => row(0x4037, "CL_DEVICE_TOPOLOGY_AMD", AmdTopology).needs(AMD);
    [BOARD_NAME_AMD] => row(0x4038, "CL_DEVICE_BOARD_NAME_AMD", Text).needs(AMD);
    [FREE_MEMORY_AMD] => row(0x4039, "CL_DEVICE_GLOBAL_FREE_MEMORY_AMD", FreeMemory).needs(AMD)
        .gauge("opencl_device_free_memory_bytes", "Free global memory, where the driver tells (AMD).");
    => floating_point(0x1033, "CL_DEVICE_HALF_FP_CONFIG", "half").needs("cl_khr_fp16");
    => floating_point(0x1032, "CL_DEVICE_DOUBLE_FP_CONFIG", "double").needs("cl_khr_fp64");
}

const AMD: &str = "cl_amd_device_attribute_query";
const NVIDIA: &str = "cl_nv_device_attribute_query";
const TYPES: &[&str] = &["default", "cpu", "gpu", "accelerator", "custom"];
const CACHE_TYPES: &[&str] = &["none", "read_only", "read_write"];
const LOCAL_TYPES: &[&str] = &["none", "local", "global"];
const EXECUTION: &[&str] = &["kernel", "native_kernel"];
const QUEUE: &[&str] = &["out_of_order", "profiling"];
const FLOATING_POINT: &[&str] = &[
    "denormals",
    "inf_nan",
    "round_to_nearest",
    "round_to_zero",
    "round_to_inf",
    "fma",
    "soft_float",
    "correctly_rounded_divide_sqrt",
];

const fn row(code: u32, name: &'static str, kind: Kind) -> Property {
    Property {
        code,
        name,
        kind,
        extension: None,
        gauge: None,
    }
}

const fn preferred_width(code: u32, name: &'static str, scalar: &'static str) -> Property {
    row(code, name, Number(U32, Count))
        .capability(
            "opencl_device_preferred_vector_width",
            "The vector width that the compiler prefers; 0 where the type is not supported.",
        )
        .labelled("type", scalar)
}

const fn native_width(code: u32, name: &'static str, scalar: &'static str) -> Property {
    row(code, name, Number(U32, Count))
        .capability(
            "opencl_device_native_vector_width",
            "The vector width of the instruction set; 0 where the type is not supported.",
        )
        .labelled("type", scalar)
}

const fn floating_point(code: u32, name: &'static str, precision: &'static str) -> Property {
    row(code, name, Flags(FLOATING_POINT))
        .capability(
            "opencl_device_floating_point_capability",
            "1 for each floating-point feature that a precision has, else 0.",
        )
        .labelled("precision", precision)
}

const fn image_limit(code: u32, name: &'static str, extent: &'static str) -> Property {
    row(code, name, Number(Size, Count))
        .capability(
            "opencl_device_max_image_pixels",
            "The largest image along one axis.",
        )
        .labelled("extent", extent)
}

impl Property {
    const fn needs(mut self, extension: &'static str) -> Self {
        self.extension = Some(extension);
        self
    }

    const fn gauge(mut self, name: &'static str, help: &'static str) -> Self {
        self.gauge = Some(Gauge {
            name,
            help,
            label: None,
            capability: false,
        });
        self
    }

    const fn capability(mut self, name: &'static str, help: &'static str) -> Self {
        self = self.gauge(name, help);
        if let Some(gauge) = &mut self.gauge {
            gauge.capability = true;
        }
        self
    }

    const fn labelled(mut self, label: &'static str, value: &'static str) -> Self {
        if let Some(gauge) = &mut self.gauge {
            gauge.label = Some((label, value));
        }
        self
    }
}
