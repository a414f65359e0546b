<?xml version='1.0' encoding='utf-8'?>
<net name="resample" version="7">
  <layers>
    <layer id="0" name="picture" type="Input">
      <output>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </output>
    </layer>
    <layer id="1" name="halved" type="Resample">
      <data type="caffe.ResampleParameter.LINEAR" antialias="1" factor="0.5" />
      <input>
        <port id="0" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>64</dim>
          <dim>64</dim>
        </port>
      </input>
      <output>
        <port id="1" precision="FP32">
          <dim>1</dim>
          <dim>3</dim>
          <dim>32</dim>
          <dim>32</dim>
        </port>
      </output>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="1" to-port="0" />
  </edges>
</net>