<?xml version='1.0' encoding='utf-8'?>
<net name="dct_channel_select" version="11">
  <layers>
    <layer id="0" name="picture" type="Parameter" version="opset1">
      <data element_type="u8" shape="1,3,64,64" />
      <output>
        <port id="0" precision="U8">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="1" name="mask_offset" type="Const" version="opset1">
      <data element_type="i32" shape="4" offset="0" size="16" />
      <output>
        <port id="0" precision="I32">
          <dim>4</dim>
        </port>
      </output>
    </layer>
    <layer id="2" name="mask_val" type="Const" version="opset1">
      <data element_type="i32" shape="6" offset="16" size="24" />
      <output>
        <port id="0" precision="I32">
          <dim>6</dim>
        </port>
      </output>
    </layer>
    <layer id="3" name="coefficients" type="DctChannelSelect" version="extension">
      <data block_size="8" />
      <input>
        <port id="0" precision="U8">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
        <port id="1" precision="I32">
          <dim>4</dim>
        </port>
        <port id="2" precision="I32">
          <dim>6</dim>
        </port>
      </input>
      <output>
        <port id="3" precision="FP32">
          <dim>1</dim>
          <dim>6</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </output>
    </layer>
    <layer id="4" name="result0" type="Result" version="opset1">
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>6</dim>
          <dim>8</dim>
          <dim>8</dim>
        </port>
      </input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="3" to-port="0" />
    <edge from-layer="1" from-port="0" to-layer="3" to-port="1" />
    <edge from-layer="2" from-port="0" to-layer="3" to-port="2" />
    <edge from-layer="3" from-port="3" to-layer="4" to-port="0" />
  </edges>
</net>