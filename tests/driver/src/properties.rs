//! Turns the properties of a description into the bytes that a driver answers.

use std::collections::HashMap;

use opencl_sys::*;
use serde_json::{Map, Value, json};

/// Answered by NVIDIA's driver, but missing from the Khronos headers.
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400A;

macro_rules! codes {
    ($($name:ident)*) => { &[$((stringify!($name), $name)),*] };
}

/// Properties whose numbers are `cl_ulong`, `size_t` or a bit field.
const WIDE: &[(&str, cl_uint)] = codes! {
    CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_EXECUTION_CAPABILITIES CL_DEVICE_GLOBAL_FREE_MEMORY_AMD
    CL_DEVICE_GLOBAL_MEM_CACHE_SIZE CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_HALF_FP_CONFIG
    CL_DEVICE_IMAGE2D_MAX_HEIGHT CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE3D_MAX_DEPTH
    CL_DEVICE_IMAGE3D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_WIDTH CL_DEVICE_LOCAL_MEM_SIZE
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE CL_DEVICE_MAX_PARAMETER_SIZE
    CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_MAX_WORK_ITEM_SIZES
    CL_DEVICE_PROFILING_TIMER_RESOLUTION CL_DEVICE_QUEUE_PROPERTIES CL_DEVICE_SINGLE_FP_CONFIG
    CL_DEVICE_TYPE
};

/// Text, and properties whose numbers are `cl_uint`.
const NARROW: &[(&str, cl_uint)] = codes! {
    CL_DEVICE_ADDRESS_BITS CL_DEVICE_AVAILABLE CL_DEVICE_BOARD_NAME_AMD
    CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_ENDIAN_LITTLE CL_DEVICE_ERROR_CORRECTION_SUPPORT
    CL_DEVICE_EXTENSIONS CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE CL_DEVICE_GLOBAL_MEM_CACHE_TYPE
    CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_LINKER_AVAILABLE
    CL_DEVICE_LOCAL_MEM_TYPE CL_DEVICE_MAX_CLOCK_FREQUENCY CL_DEVICE_MAX_COMPUTE_UNITS
    CL_DEVICE_MAX_CONSTANT_ARGS CL_DEVICE_MAX_READ_IMAGE_ARGS CL_DEVICE_MAX_SAMPLERS
    CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_MEM_BASE_ADDR_ALIGN
    CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE CL_DEVICE_NAME CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
    CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
    CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
    CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
    CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_PCI_BUS_ID_NV CL_DEVICE_PCI_BUS_INFO_KHR
    CL_DEVICE_PCI_DOMAIN_ID_NV CL_DEVICE_PCI_SLOT_ID_NV CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT CL_DEVICE_PROFILE
    CL_DEVICE_TOPOLOGY_AMD CL_DEVICE_UUID_KHR CL_DEVICE_VENDOR CL_DEVICE_VENDOR_ID
    CL_DEVICE_VERSION CL_DRIVER_VERSION CL_PLATFORM_EXTENSIONS CL_PLATFORM_ICD_SUFFIX_KHR
    CL_PLATFORM_NAME CL_PLATFORM_PROFILE CL_PLATFORM_VENDOR CL_PLATFORM_VERSION
};

pub enum Answer {
    Bytes(Vec<u8>),
    Error(cl_int),
    /// A length with nothing behind it.
    Length(usize),
}

pub type Answers = HashMap<cl_uint, Answer>;

/// A loader drops a platform that lacks `cl_khr_icd` or a suffix.
pub fn of_platform(mut properties: Map<String, Value>) -> Answers {
    properties.insert("CL_PLATFORM_ICD_SUFFIX_KHR".into(), json!("TEST"));
    let extensions = properties
        .entry("CL_PLATFORM_EXTENSIONS")
        .or_insert(json!(""));
    if let Value::String(list) = extensions
        && !list.split(' ').any(|name| name == "cl_khr_icd")
    {
        list.push_str(" cl_khr_icd");
    }
    answers(&properties)
}

/// Short reports leave out properties that every real driver answers.
pub fn of_device(mut properties: Map<String, Value>) -> Answers {
    let defaults = [
        ("CL_DEVICE_TYPE", json!(CL_DEVICE_TYPE_GPU)),
        ("CL_DEVICE_AVAILABLE", json!(CL_TRUE)),
        ("CL_DEVICE_COMPILER_AVAILABLE", json!(CL_TRUE)),
        ("CL_DEVICE_ENDIAN_LITTLE", json!(CL_TRUE)),
        (
            "CL_DEVICE_QUEUE_PROPERTIES",
            json!(CL_QUEUE_PROFILING_ENABLE),
        ),
        ("CL_DEVICE_MAX_WORK_GROUP_SIZE", json!(256)),
        ("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS", json!(3)),
        ("CL_DEVICE_MAX_WORK_ITEM_SIZES", json!([256, 256, 256])),
    ];
    for (name, value) in defaults {
        properties.entry(name).or_insert(value);
    }
    answers(&properties)
}

fn answers(properties: &Map<String, Value>) -> Answers {
    // `list --json` adds keys of its own, and its output is a valid description.
    let own = properties
        .iter()
        .filter(|(name, _)| name.starts_with("CL_"));
    own.map(|(name, value)| {
        let find =
            |table: &[(&str, cl_uint)]| table.iter().find(|row| row.0 == name).map(|row| row.1);
        match (find(WIDE), find(NARROW)) {
            (Some(code), _) => (code, answer(code, 8, value)),
            (_, Some(code)) => (code, answer(code, 4, value)),
            _ => panic!("the test driver has no code for {name}"),
        }
    })
    .collect()
}

fn answer(code: cl_uint, width: usize, value: &Value) -> Answer {
    let numbers = |list: &[Value], width: usize| -> Vec<u8> {
        let bytes = |number: &Value| number.as_u64().expect("an unsigned number").to_le_bytes();
        list.iter()
            .flat_map(|number| bytes(number).into_iter().take(width))
            .collect()
    };
    Answer::Bytes(match value {
        Value::Null => return Answer::Error(CL_INVALID_VALUE),
        Value::Object(_) => return odd_answer(value),
        Value::String(hex) if code == CL_DEVICE_UUID_KHR => from_hex(hex),
        Value::String(text) => [text.as_bytes(), b"\0"].concat(),
        Value::Array(address) if code == CL_DEVICE_TOPOLOGY_AMD => {
            let pcie_form = 1u32.to_le_bytes();
            [&pcie_form[..], &[0; 17], &numbers(address, 1)].concat()
        }
        Value::Array(list) => numbers(list, width),
        number => numbers(std::slice::from_ref(number), width),
    })
}

fn odd_answer(value: &Value) -> Answer {
    match (
        value["bytes"].as_str(),
        value["error"].as_i64(),
        value["length"].as_u64(),
    ) {
        (Some(hex), ..) => Answer::Bytes(from_hex(hex)),
        (_, Some(status), _) => Answer::Error(status as cl_int),
        (.., Some(length)) => Answer::Length(length as usize),
        _ => panic!("{value} has none of bytes, error and length"),
    }
}

fn from_hex(hex: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hexadecimal digits");
    (0..hex.len()).step_by(2).map(byte).collect()
}
